//! From samples to figures, and to the printed tables.

use std::io::{self, Write};
use std::time::Duration;

/// One round against one way to the backend.
pub struct Sample {
    pub elapsed: Duration,
    pub cpu: Duration,
    pub latencies: Vec<Duration>,
}

pub struct Row {
    pub name: &'static str,
    pub samples: Vec<Sample>,
}

impl Sample {
    fn cpu_per_call(&self) -> f64 {
        micros(self.cpu) / self.latencies.len() as f64
    }
}

impl Row {
    pub fn new(name: &'static str) -> Self {
        Self { name, samples: Vec::new() }
    }

    pub fn calls(&self) -> usize {
        self.samples.iter().map(|sample| sample.latencies.len()).sum()
    }

    /// In microseconds.
    pub fn cpu_per_call(&self) -> f64 {
        micros(self.samples.iter().map(|sample| sample.cpu).sum()) / self.calls() as f64
    }

    /// In microseconds.
    pub fn latency(&self, percentile: usize) -> f64 {
        let mut all: Vec<_> = self.samples.iter().flat_map(|sample| &sample.latencies).copied().collect();
        all.sort_unstable();
        micros(all.get(all.len() * percentile / 100).copied().unwrap_or_default())
    }

    fn line(&self, baseline: &Self) -> String {
        let elapsed: Duration = self.samples.iter().map(|sample| sample.elapsed).sum();
        let rate = self.calls() as f64 / elapsed.as_secs_f64();
        let start =
            format!("| {} | {rate:.0} | {:.0} | {:.0} |", self.name, self.latency(50), self.latency(99));
        let cpu = self.cpu_per_call();
        if cpu == 0.0 {
            return start + " | | |";
        }
        let start = format!("{start} {cpu:.1} | {:.2} |", cpu / baseline.cpu_per_call());
        if self.samples.len() != baseline.samples.len() {
            return start + " |";
        }
        let rounds = self.samples.iter().zip(&baseline.samples);
        let ratios = rounds.map(|(own, base)| own.cpu_per_call() / base.cpu_per_call());
        let (least, most) = (ratios.clone().fold(f64::INFINITY, f64::min), ratios.fold(0.0, f64::max));
        format!("{start} {least:.2} to {most:.2} |")
    }
}

/// The first row is the baseline.
pub fn print_table(title: &str, rows: &[Row]) -> io::Result<()> {
    let (mut out, [baseline, ..]) = (io::stdout(), rows) else { return Ok(()) };
    writeln!(out, "\n| {title} | Calls/s | Median µs | p99 µs | CPU µs | Ratio | In single rounds |")?;
    writeln!(out, "|---|--:|--:|--:|--:|--:|---|")?;
    rows.iter().try_for_each(|row| writeln!(out, "{}", row.line(baseline)))
}

pub fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}
