//! Reads Claude Code's reports of limits and of failed requests.

use jiff::Timestamp;
use serde_json::Value;

use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::steps::Steps;
use crate::runtime::agent::{Fault, FaultKind};
use crate::store::journal::{LimitUse, time_in};

pub(super) const RETRIES_VARIABLE: &str = "CLAUDE_CODE_MAX_RETRIES";
/// Claude Code gives the provider's words only once it stops retrying, and only they tell a throttle from an
/// empty balance. This many retries take about 20 seconds, and its usual ten take three minutes.
pub(super) const RETRIES: u64 = 5;

#[derive(Default)]
pub(super) struct Failures {
    /// A subscription's limit is spent until this time.
    rejected_until: Option<Timestamp>,
    /// This is Claude Code's name for the last error of the API.
    code: String,
}

impl Failures {
    /// A rejection ends nothing yet, since the run may go on with another model or on paid extra usage.
    pub fn on_limits(&mut self, info: &Value, out: &mut Steps) {
        let is_rejected = info["status"] == "rejected";
        let (kind, windows) = (info["rateLimitType"].text(), &info["unifiedWindows"]);
        let own =
            info["utilization"].as_f64().or(is_rejected.then_some(1.0)).filter(|_| windows[kind].is_null());
        let listed = windows.as_object().into_iter().flatten();
        let readings = listed.map(|(kind, window)| (kind.as_str(), window["utilization"].as_f64(), window));
        for (kind, used, window) in readings.chain([(kind, own, info)]) {
            let Some(used) = used else { continue };
            out.report_limit(LimitUse {
                window: kind.replace("five_hour", "5h").replace("seven_day", "7d").replace('_', " "),
                used_percent: (used * 100.0).round(),
                resets_at: time_in(&window["resetsAt"]),
            });
        }
        let is_held = is_rejected && info["isUsingOverage"] != true && kind != "overage";
        self.rejected_until = time_in(&info["resetsAt"]).filter(|_| is_held);
    }

    pub fn on_retry(&self, event: &Value, out: &mut Steps) {
        let (status, code) = (event["error_status"].as_u64(), event["error"].text());
        let shown = status.map(|status| format!(" {status}")).unwrap_or_default();
        let message = format!("API error{shown}: {code}");
        out.output(&message);
        let stops_soon = event["max_retries"].as_u64().is_some_and(|most| most <= RETRIES);
        if !stops_soon || status == Some(401) {
            out.retry(event["attempt"].count(), self.classify(status, &message, code));
        }
    }

    /// Takes an `assistant` event, which is either an answer or an error in the form of one.
    pub fn on_assistant(&mut self, event: &Value) {
        event["error"].text().clone_into(&mut self.code);
    }

    pub fn of_result(&self, result: &Value) -> Fault {
        let words =
            [&result["result"]].into_iter().chain(result["errors"].items()).chain([&result["subtype"]]);
        let message = words.map(Value::text).find(|text| !text.is_empty()).unwrap_or_default();
        if result["subtype"].text().starts_with("error_max_") {
            // The run met a limit of its own, and the text may be the agent's last words.
            Fault::new(FaultKind::Other, message)
        } else if result["terminal_reason"] == "prompt_too_long" {
            Fault::new(FaultKind::ContextFull, message)
        } else {
            self.classify(result["api_error_status"].as_u64(), message, &self.code)
        }
    }

    /// Returns the fault of a program that has exited with no result.
    pub fn of_exit(&self, stderr_fault: Fault) -> Fault {
        let is_unexplained = stderr_fault.kind == FaultKind::Other;
        match self.rejected_until.filter(|_| is_unexplained) {
            Some(at) => Fault::new(FaultKind::Limit, stderr_fault.message).resetting_at(Some(at)),
            None => stderr_fault,
        }
    }

    /// The codes that Claude Code derives from a status alone count only after the provider's words.
    fn classify(&self, status: Option<u64>, message: &str, code: &str) -> Fault {
        let worded = Fault::classify_with(status, message, code);
        let may_be_limit = status == Some(429) || code == "rate_limit" || worded.kind == FaultKind::Limit;
        match (code, self.rejected_until) {
            ("billing_error", _) => Fault::new(FaultKind::Quota, message),
            ("oauth_org_not_allowed" | "account_on_hold" | "cloud_credential_error", _) => {
                Fault::new(FaultKind::Login, message)
            }
            (_, Some(at)) if may_be_limit || (status.is_none() && worded.kind == FaultKind::Other) => {
                Fault::new(FaultKind::Limit, message).resetting_at(Some(at))
            }
            _ => worded,
        }
    }
}
