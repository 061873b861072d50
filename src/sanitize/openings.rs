//! Rules out short texts, such as the names in an audit record, for which the vector search is slow.

const LENGTH: usize = 3;
const HASH_BITS: u32 = 14;

pub(super) struct Openings {
    /// The literals' first bytes, as a set of hashes.
    hashes: [u64; (1 << HASH_BITS) / 64],
    /// For each byte, whether it starts a literal that is too short for that.
    lone: [bool; 256],
}

impl Openings {
    pub fn of<'a>(literals: impl Iterator<Item = &'a [u8]>) -> Self {
        let (mut hashes, mut lone) = ([0; _], [false; _]);
        for literal in literals {
            match literal.first_chunk().map(place) {
                Some((word, bit)) => hashes.get_mut(word).into_iter().for_each(|word| *word |= bit),
                None => literal
                    .first()
                    .and_then(|&byte| lone.get_mut(usize::from(byte)))
                    .into_iter()
                    .for_each(|flag| *flag = true),
            }
        }
        Self { hashes, lone }
    }

    /// If not, the text holds no literal.
    pub fn any_in(&self, text: &[u8]) -> bool {
        let is_known = |(word, bit): (usize, u64)| self.hashes.get(word).is_none_or(|word| word & bit != 0);
        text.array_windows().map(place).any(is_known)
            || text.iter().any(|&byte| self.lone.get(usize::from(byte)) == Some(&true))
    }
}

fn place(&[a, b, c]: &[u8; LENGTH]) -> (usize, u64) {
    let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}
