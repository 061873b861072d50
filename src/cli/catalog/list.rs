use std::path::Path;

use super::viewer;
use crate::analysis::shown::Shown;
use crate::cli::Outcome;

/// Show the tools that one caller is listed
///
/// Reads the lock if there is one, and otherwise asks the servers.
#[derive(clap::Args)]
pub struct Args {
    /// The task, as a host would give it in the Toolgate-Task header
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,

    #[command(flatten)]
    viewer: viewer::Args,
}

pub fn run(config: &Path, args: Args) -> Outcome {
    let mut viewer = args.viewer.open(config)?;
    viewer.note_embedding(|offline, who| offline.embed_task(config, who, args.task.as_deref()));
    let shown = viewer.offline.shown(&viewer.who, args.task.as_deref())?;
    viewer.report(&shown, || {
        let rows = shown.tools.iter().map(|tool| format!("{:>6}  {}", tool.tokens, tool.name));
        ["tokens  tool".into()].into_iter().chain(rows).chain([String::new(), summary(&shown)]).collect()
    })
}

pub fn summary(Shown { endpoint, trimmed, before, after, tools, .. }: &Shown) -> String {
    if tools.is_empty() {
        return format!("{endpoint} lists no tools for this caller.");
    }
    if !trimmed {
        return format!(
            "{endpoint} lists all of this caller's tools: {}, in {} tokens.",
            after.tools, after.tokens
        );
    }
    let kept = tools.iter().filter(|tool| tool.target.is_some()).count();
    format!(
        "{endpoint} lists {kept} of this caller's {} tools, in {} tokens instead of {}. search_tools finds the rest.",
        before.tools, after.tokens, before.tokens
    )
}
