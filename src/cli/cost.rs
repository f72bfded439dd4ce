//! `cost`: tokens and money, by role and by task.

use super::call::Call;
use super::page::{Cell, Tone};
use super::runs::no_runs;
use crate::api;
use crate::error::Result;
use crate::language::Language;
use crate::ops::{self, RunTotal};

pub fn cost(call: &Call) -> Result<()> {
    let (runs, language) = (ops::runs(&call.project()?, None), call.language);
    let cost = ops::cost(&runs);
    call.answer(
        || api::Cost::of(&cost),
        |page| {
            if runs.is_empty() {
                return no_runs(page);
            }
            let head = language.pick(
                ["", "runs", "tokens", "cache reads", "cost", "suggested cap"],
                ["", "运行", "tokens", "缓存读取", "费用", "建议上限"],
            );
            let gap = || std::array::from_fn(|_| (Tone::Plain, String::new()));
            let mut rows = vec![head.map(|word| (Tone::Faint, word.to_owned()))];
            rows.extend(
                cost.roles
                    .iter()
                    .map(|(name, total)| row(name.as_str(), total, total.suggested_cap(), language)),
            );
            rows.push(gap());
            rows.extend(cost.tasks.iter().map(|(id, total)| row(id.as_str(), total, None, language)));
            rows.push(gap());
            rows.push(row(language.pick("today", "今天"), &cost.today, None, language));
            rows.push(row(language.pick("total", "合计"), &cost.total, None, language));
            page.table("", rows);
        },
    )
}

fn row(name: &str, total: &RunTotal, cap: Option<u64>, language: Language) -> [Cell; 6] {
    let (usage, more) = (total.usage(), if total.unreported() > 0 { "+?" } else { "" });
    let known = |text: Option<String>| {
        text.map_or((Tone::Faint, language.pick("unknown", "未知").to_owned()), |text| {
            (Tone::Plain, text + more)
        })
    };
    [
        (Tone::Strong, name.to_owned()),
        (Tone::Plain, total.runs.len().to_string()),
        known(usage.map(|usage| usage.tokens().to_string())),
        known(usage.map(|usage| usage.cache_read.to_string())),
        known(usage.and_then(|usage| usage.cost).map(|cost| format!("${cost:.2}"))),
        (Tone::Plain, cap.map(|cap| cap.to_string()).unwrap_or_default()),
    ]
}
