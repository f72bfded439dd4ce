//! Reads Codex's reports of limits and of failed requests.

use serde_json::Value;

use crate::runtime::agent::files::{JsonLines, name_ends_with};
use crate::runtime::agent::steps::Steps;
use crate::runtime::agent::{Fault, FaultKind};
use crate::store::journal::{LimitUse, time_in};

/// With no network Codex waits for ever, and says so again and again.
const MOST_NETWORK_WAITS: usize = 3;

#[derive(Default)]
pub(super) struct Failures {
    /// Only the thread's rollout file tells of its limits.
    rollout: Option<JsonLines>,
    network_waits: usize,
}

impl Failures {
    pub fn read_limits(&mut self, rollouts: &[JsonLines], out: &mut Steps) {
        if let (None, Some(session)) = (&self.rollout, &out.session) {
            let own = rollouts.iter().find(|file| name_ends_with(&file.path, &format!("{session}.jsonl")));
            self.rollout = own.map(|file| JsonLines::from_start(file.path.clone()));
        }
        let Some(rollout) = &mut self.rollout else { return };
        let mut latest = Vec::new();
        rollout.read("\"used_percent\"", |record| {
            let limits = &record["payload"]["rate_limits"];
            if record["payload"]["type"] == "token_count" {
                latest = ["primary", "secondary"]
                    .into_iter()
                    .filter_map(|slot| limit(slot, &limits[slot]))
                    .collect();
            }
        });
        for limit in latest {
            out.report_limit(limit);
        }
    }

    /// Takes an `error` event, which announces a retry, or says what `turn.failed` will repeat.
    pub fn on_error(&mut self, message: &str, out: &mut Steps) {
        let attempt = message.strip_prefix("Reconnecting... ").and_then(|rest| rest.split('/').next());
        out.output(message);
        out.retry(
            attempt.and_then(|attempt| attempt.parse().ok()).unwrap_or(0),
            Fault::classify(None, message),
        );
        self.network_waits += usize::from(message.contains("waiting for network"));
        if self.network_waits >= MOST_NETWORK_WAITS {
            out.fail(Fault::new(FaultKind::Outage, message));
        }
    }

    /// The model has answered, so the network is back.
    pub fn on_answer(&mut self) {
        self.network_waits = 0;
    }
}

/// A limit's own record has the time to the second, which the message rounds.
pub(super) fn of_turn(message: &str, out: &Steps) -> Fault {
    let fault = Fault::classify(None, message);
    let recorded = out.end_of_spent_limits().filter(|_| fault.kind == FaultKind::Limit);
    fault.resetting_at(recorded)
}

fn limit(slot: &str, window: &Value) -> Option<LimitUse> {
    let name = match window["window_minutes"].as_u64() {
        Some(minutes @ 1440..) => format!("{}d", minutes.div_ceil(1440)),
        Some(minutes @ 60..) => format!("{}h", minutes.div_ceil(60)),
        Some(minutes) => format!("{minutes}m"),
        None => slot.to_owned(),
    };
    Some(LimitUse {
        window: name,
        used_percent: window["used_percent"].as_f64()?,
        resets_at: time_in(&window["resets_at"]),
    })
}
