//! `doctor`.

use serde_json::json;

use super::Status;
use super::call::Call;
use super::page::Tone;
use crate::error::Result;
use crate::runtime::doctor::{self, Diagnosis, Health};

pub fn run(call: &Call) -> Result<Status> {
    let (found, language) = (doctor::examine(call.project()), call.language);
    let is_well = found.iter().all(|diagnosis| diagnosis.health != Health::Error);
    let as_json = |Diagnosis { subject, health, message, fix }: &Diagnosis| json!({"subject": subject, "status": health, "message": message.get(language), "fix": fix.as_ref().map(|fix| fix.get(language))});
    let rows = |Diagnosis { subject, health, message, fix }: &Diagnosis| {
        let (tone, word) = match health {
            Health::Ok => (Tone::Good, language.pick("ok", "正常")),
            Health::Warning => (Tone::Attention, language.pick("warning", "注意")),
            Health::Error => (Tone::Bad, language.pick("error", "错误")),
        };
        let first = [
            (tone, word.to_owned()),
            (Tone::Strong, subject.clone()),
            (Tone::Plain, message.get(language).to_owned()),
        ];
        let fix =
            fix.as_ref().map(|fix| ["", "", fix.get(language)].map(|words| (Tone::Faint, words.to_owned())));
        [first].into_iter().chain(fix)
    };
    call.answer(
        || json!({"ok": is_well, "checks": found.iter().map(as_json).collect::<Vec<_>>()}),
        |page| page.table("", found.iter().flat_map(rows)),
    )?;
    Ok(if is_well { Status::Done } else { Status::FoundSomething })
}
