//! Clean text against a search for the literals alone, and the growth of time on hostile text.

use std::hint::black_box;
use std::io::Write;
use std::time::Instant;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::json;
use toolgate::json::Doc;
use toolgate::sanitize::{Pattern, Sanitizer, detector_literals};

use crate::generate::Random;
use crate::{Result, with_everything};

const SIZE: usize = 64 * 1024;
const MIN_SPEED: f64 = 0.5;
const GROWTH: usize = 8;
/// Of the time for each byte. Quadratic work would show as `GROWTH`.
const MAX_SLOWDOWN: f64 = 2.5;

const RECORD: &str = "\"id\":\"{h8}-{h4}-{h4}-{h4}-{h12}\",\"key\":\"T-{d4}\",\"title\":\"The nightly export stops\",\
    \"status\":\"{=open|resolved}\",\"url\":\"https://tickets.example.com/{d4}\",\"updated\":\"2026-03-1{d1}T09:00:00Z\"";

/// Beside each literal by itself.
const HOSTILE: [&str; 22] = [
    "?pwd=",
    "?pwd=\"",
    "pwd=a ",
    "user=\n?pwd=a&pwd=a&pwd=a",
    "://a:",
    "://a:@",
    "://a@",
    "://a@a@a@a@a@a@a@",
    "-eyJ",
    ".eyJaaaa",
    "A_PASS=$",
    "A_TOKEN=a",
    "\nkey=a",
    "Bearer a",
    "-----BEGIN PRIVATE KEY-----",
    "Authorization:\\",
    "\\",
    "a@",
    "4111 ",
    "DE00 ",
    "+1 ",
    "1:",
];

/// Returns the targets missed.
pub fn clean(out: &mut impl Write) -> Result<Vec<String>> {
    let (sanitizer, mut random, mut missed) = (Sanitizer::new(&[]), Random(2), Vec::new());
    // Only the leftmost kinds of search use vector instructions, and only for up to 64 literals, none very short.
    let literals = || detector_literals().into_iter().filter(|literal| literal.len() >= 3).take(64);
    let search = |kind| AhoCorasick::builder().match_kind(kind).build(literals());
    let searches = [search(MatchKind::Standard)?, search(MatchKind::LeftmostFirst)?];
    let records: String = (0..SIZE / 180).map(|_| format!("{{{}}}\n", random.expand(RECORD))).collect();
    let block = |text: &str| json!({ "content": [{ "type": "text", "text": text }] }).to_string();
    writeln!(out, "Clean text, MB/s: sanitizer, aho-corasick, ratio")?;
    for (name, message) in [
        ("prose", block(&filled(include_str!("../../LICENSE"), SIZE))),
        ("JSON inside text", block(&records)),
        ("JSON", format!("[{}]", records.trim_end().replace('\n', ","))),
    ] {
        let doc = Doc::parse(message.into())?;
        if !sanitizer.clean(doc.clone())?.findings().is_empty() {
            return Err(format!("the {name} is not clean").into());
        }
        let ours = fastest(300, || sanitizer.clean(doc.clone()));
        let theirs = searches.iter().map(|search| fastest(300, || search.find_iter(doc.bytes()).count()));
        let theirs = theirs.fold(f64::MAX, f64::min);
        let speed = |seconds: f64| doc.bytes().len() as f64 / seconds / 1e6;
        writeln!(out, "  {name:22}{:>6.0}{:>6.0}{:>6.2}", speed(ours), speed(theirs), theirs / ours)?;
        missed.extend((theirs / ours < MIN_SPEED).then(|| format!("speed on {name}")));
    }
    Ok(missed)
}

/// Returns the targets missed.
pub fn hostile(out: &mut impl Write) -> Result<Vec<String>> {
    // Searched for again and again without a bound, this regex takes quadratic time on a row of `z`.
    let pattern = with_everything(&[Pattern::new("trap", "z.*!|z")?]);
    let (default, everything) = (Sanitizer::new(&[]), with_everything(&[]));
    let pieces = || HOSTILE.into_iter().chain(detector_literals());
    let mut missed = Vec::new();
    writeln!(
        out,
        "Hostile text: the slowest, in MB/s; the most that a byte costs more in {GROWTH} times the text"
    )?;
    for (name, sanitizer, pieces) in [
        ("`?pwd=`", &default, vec!["?pwd="]),
        ("default detectors", &default, pieces().collect()),
        ("with personal data", &everything, pieces().collect()),
        ("with a pattern", &pattern, vec!["z"]),
    ] {
        let (mut slowest, mut steepest) = ((f64::MAX, ""), (0.0, ""));
        for piece in pieces {
            let [small, large] = [SIZE / 4, SIZE / 4 * GROWTH].map(|size| {
                let text = filled(piece, size);
                text.len() as f64 / fastest(7, || sanitizer.text(&text)) / 1e6
            });
            slowest = if large < slowest.0 { (large, piece) } else { slowest };
            steepest = if small / large > steepest.0 { (small / large, piece) } else { steepest };
        }
        writeln!(out, "  {name:22}{slowest:.1?}  {steepest:.2?}")?;
        missed.extend((steepest.0 > MAX_SLOWDOWN).then(|| format!("linear time of {name}")));
    }
    Ok(missed)
}

fn filled(piece: &str, size: usize) -> String {
    piece.repeat(size.div_ceil(piece.len()))
}

/// In seconds. Other work on the machine can only add to a run's time.
fn fastest<T>(runs: usize, work: impl Fn() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(time).fold(f64::MAX, f64::min)
}
