//! The cache on disk: a version line, the model's digest, the vectors' length, each key with its vector, and
//! the SHA-256 of all that. Numbers are little-endian.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use aws_lc_rs::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use tempfile::NamedTempFile;

use super::known::{self, Known, MAX_BYTES, entry_bytes};

pub const NAME: &str = "embeddings.cache";
const VERSION: &[u8] = b"toolgate embeddings 1\n";
/// With room for the head and the checksum.
const MAX_FILE_BYTES: u64 = MAX_BYTES as u64 + 1024;

/// Whatever is wrong with the file, its vectors can be computed again.
pub fn load(path: &Path, model: &str) -> Known {
    let mut bytes = Vec::new();
    let cause = match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Known::default(),
        Err(error) => error.to_string(),
        Ok(_) => match decode(&bytes, model) {
            Some(known) => return known,
            None => "it is damaged, or of another model or version".into(),
        },
    };
    tracing::warn!(file = %path.display(), cause, "the embeddings cache is rebuilt");
    Known::default()
}

fn decode(bytes: &[u8], model: &str) -> Option<Known> {
    let (content, checksum) = bytes.split_last_chunk::<SHA256_OUTPUT_LEN>()?;
    let rest = content.strip_prefix(VERSION)?.strip_prefix(&known::key(model))?;
    if digest(&SHA256, content).as_ref() != checksum {
        return None;
    }
    let (length, entries) = rest.split_first_chunk()?;
    let entries = entries.chunks_exact(entry_bytes(u16::from_le_bytes(*length).into())).map(|entry| {
        let (key, numbers) = entry.split_first_chunk()?;
        Some((*key, numbers.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()))
    });
    entries.collect::<Option<_>>().map(Known)
}

/// Replaces the file in one step.
pub fn save(path: &Path, model: &str, known: &Known) -> io::Result<()> {
    let length = u16::try_from(known.length().unwrap_or(0)).map_err(io::Error::other)?;
    let mut content = [VERSION, &known::key(model), &length.to_le_bytes()].concat();
    content.reserve(known.bytes());
    for (key, vector) in &known.0 {
        content.extend(key);
        content.extend(vector.iter().flat_map(|number| number.to_le_bytes()));
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(&content)?;
    file.write_all(digest(&SHA256, &content).as_ref())?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests;
