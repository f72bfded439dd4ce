//! `evidence`, and the evidence as `show` prints it.

use super::call::Call;
use super::page::{Page, Tone};
use crate::api;
use crate::board::TaskId;
use crate::error::Result;
use crate::evidence::{self, Mark};
use crate::ops;
use crate::phrase::{Phrase, say};

/// Gather evidence on a task's work: its check, its tests without the rest of it, and its criteria's commands
///
/// Everything runs in the check's sandbox, on copies. The exit status says only whether it could be gathered.
#[derive(clap::Args)]
pub struct Evidence {
    id: TaskId,
    /// Say yes to this command of a criterion that you did not write. Repeat for more
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    allow: Vec<String>,
}

impl Evidence {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, language, id) = (call.project()?, call.language, &self.id);
        super::doctor::warn_before_first_run(call)?;
        let announce = |step: Phrase| {
            if !call.wants_json() {
                call.remark(step.get(language));
            }
        };
        let evidence = ops::gather_evidence(&project, call.caller()?.as_ref(), id, &self.allow, &announce)?;
        for command in evidence.waiting_commands() {
            // Only a NUL cannot be quoted, and no command with one can run.
            let Ok(quoted) = shlex::try_quote(command) else { continue };
            call.warn(&say!(
                language,
                "a criterion's command was not run, since you did not write it. To allow it: helmroom --as pm evidence {id} --allow {quoted}",
                "有一条验收标准的命令不是你写的，因此没有运行。如要允许：helmroom --as pm evidence {id} --allow {quoted}"
            ));
        }
        call.answer(
            || api::GatheredEvidence { task: id, evidence: api::EvidenceEntry::of(&evidence, language) },
            |page| {
                if !write_results(page, &evidence) {
                    page.line(
                        Tone::Plain,
                        say!(language, "{id} has nothing to run.", "{id} 没有可运行的内容。"),
                    );
                }
                let warnings = evidence.messages().map(|it| [(Tone::Bad, it.get(language).to_owned())]);
                page.section("Warnings", "警告", warnings);
            },
        )
    }
}

/// Writes all but the warnings, and returns whether there was anything to write.
pub fn write_results(page: &mut Page, evidence: &evidence::Evidence) -> bool {
    let (language, points) = (page.language, evidence.points());
    if points.is_empty() && evidence.criteria.iter().all(|it| it.verdict.is_none() && it.command.is_none()) {
        return false;
    }
    page.heading("Evidence", "证据");
    for criterion in &evidence.criteria {
        page.line(tone(criterion.mark()), format!("  {}", criterion.line(language)));
        page.lines("      ", criterion.result().map_or("", |result| &result.output));
    }
    for point in &points {
        page.line(tone(point.mark), format!("  {}", point.line(language)));
    }
    page.lines("      ", &evidence.pictures.listing(language).join("\n"));
    if let Some(check) = evidence.check.as_ref().filter(|check| !check.passed) {
        page.lines("      ", &check.output);
    }
    true
}

fn tone(mark: Mark) -> Tone {
    match mark {
        Mark::Good => Tone::Good,
        Mark::Bad => Tone::Bad,
        Mark::Doubtful => Tone::Attention,
        Mark::Unknown | Mark::Neutral => Tone::Plain,
    }
}
