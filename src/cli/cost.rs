//! `cost`: tokens and money, by role and by task.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::call::Call;
use super::page::{Cell, Tone};
use super::runs::{no_runs, usage_json};
use crate::api::joined;
use crate::board::RoleName;
use crate::error::Result;
use crate::language::Language;
use crate::runtime::agent::Usage;
use crate::runtime::run::budget::start_of_day;
use crate::store::journal::Run;

/// A role's cap is suggested at this many times its mean for a task.
const HEADROOM: f64 = 1.5;

struct Sum<'a> {
    runs: Vec<&'a Run>,
}

impl Sum<'_> {
    fn usage(&self) -> Option<Usage> {
        Usage::of(self.runs.iter().copied())
    }

    fn unreported(&self) -> usize {
        self.runs.iter().filter(|run| run.usage.is_none()).count()
    }

    fn suggested_cap(&self) -> Option<u64> {
        let tasks: std::collections::BTreeSet<_> = self
            .runs
            .iter()
            .filter(|run| run.usage.is_some())
            .map(|run| (&run.task, run.task.is_none().then_some(&run.id)))
            .collect();
        Some((self.usage()?.tokens() as f64 * HEADROOM / tasks.len() as f64).ceil() as u64)
    }

    fn json(&self) -> Value {
        joined([
            json!({"runs": self.runs.len(), "unreported_runs": self.unreported()}),
            usage_json(self.usage()),
        ])
    }

    fn row(&self, name: &str, last: String, language: Language) -> [Cell; 6] {
        let (usage, more) = (self.usage(), if self.unreported() > 0 { "+?" } else { "" });
        let known = |text: Option<String>| {
            text.map_or((Tone::Faint, language.pick("unknown", "未知").to_owned()), |text| {
                (Tone::Plain, text + more)
            })
        };
        [
            (Tone::Strong, name.to_owned()),
            (Tone::Plain, self.runs.len().to_string()),
            known(usage.map(|usage| usage.tokens().to_string())),
            known(usage.map(|usage| usage.cache_read.to_string())),
            known(usage.and_then(|usage| usage.cost).map(|cost| format!("${cost:.2}"))),
            (Tone::Plain, last),
        ]
    }
}

fn grouped<'a, K: Ord>(runs: &'a [Run], key: impl Fn(&'a Run) -> Option<K>) -> BTreeMap<K, Sum<'a>> {
    let mut groups = BTreeMap::new();
    for (key, run) in runs.iter().filter_map(|run| key(run).zip(Some(run))) {
        groups.entry(key).or_insert(Sum { runs: Vec::new() }).runs.push(run);
    }
    groups
}

pub fn cost(call: &Call) -> Result<()> {
    let (runs, language, midnight) =
        (call.project()?.journal().runs(), call.language, start_of_day(Timestamp::now()));
    let (roles, tasks): (BTreeMap<&RoleName, Sum>, _) =
        (grouped(&runs, |run| Some(&run.role)), grouped(&runs, |run| run.task.as_ref()));
    let (all, today) = (
        Sum { runs: runs.iter().collect() },
        Sum { runs: runs.iter().filter(|run| run.last_heard >= midnight).collect() },
    );
    let json = || {
        let role = |(name, sum): (_, &Sum)| {
            joined([json!({"role": name, "suggested_cap": sum.suggested_cap()}), sum.json()])
        };
        let task = |(id, sum): (_, &Sum)| joined([json!({"task": id}), sum.json()]);
        json!({"total": all.json(), "today": today.json(), "roles": roles.iter().map(role).collect::<Value>(), "tasks": tasks.iter().map(task).collect::<Value>()})
    };
    call.answer(json, |page| {
        if runs.is_empty() {
            return no_runs(page);
        }
        let head = language.pick(
            ["", "runs", "tokens", "cache reads", "cost", "suggested cap"],
            ["", "运行", "tokens", "缓存读取", "费用", "建议上限"],
        );
        let gap = || std::array::from_fn(|_| (Tone::Plain, String::new()));
        let mut rows = vec![head.map(|word| (Tone::Faint, word.to_owned()))];
        rows.extend(roles.iter().map(|(name, sum)| {
            sum.row(
                name.as_str(),
                sum.suggested_cap().map(|cap| cap.to_string()).unwrap_or_default(),
                language,
            )
        }));
        rows.push(gap());
        rows.extend(tasks.iter().map(|(id, sum)| sum.row(id.as_str(), String::new(), language)));
        rows.push(gap());
        rows.extend(
            [(language.pick("today", "今天"), &today), (language.pick("total", "合计"), &all)]
                .map(|(name, sum)| sum.row(name, String::new(), language)),
        );
        page.table("", rows);
    })
}
