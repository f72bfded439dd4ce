//! `doctor`.

use super::Status;
use super::call::Call;
use super::page::Tone;
use crate::api;
use crate::error::Result;
use crate::ops;
use crate::runtime::doctor::{Diagnosis, Health};

pub fn run(call: &Call) -> Result<Status> {
    let (found, language) = (ops::doctor(call.project()), call.language);
    let answer = api::Doctor::of(&found, language);
    let is_well = answer.ok;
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
    call.answer(|| answer, |page| page.table("", found.iter().flat_map(rows)))?;
    Ok(if is_well { Status::Done } else { Status::FoundSomething })
}
