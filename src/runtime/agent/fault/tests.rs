use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::FaultKind::{self, ContextFull, Limit, Login, Other, Outage, Quota, RateLimit};
use super::{Fault, reset};

#[test]
fn each_providers_message_gets_its_class() {
    let messages: [(FaultKind, Option<u64>, &str); _] = [
        (RateLimit, Some(429), "API Error: Server is temporarily limiting requests (not your usage limit)"),
        (RateLimit, None, "Selected model is at capacity. Please try a different model."),
        (RateLimit, None, "We're currently experiencing high demand, which may cause temporary errors."),
        (RateLimit, Some(429), "Allocated quota exceeded, please increase your quota limit."),
        (RateLimit, None, "[1302][您的账户已达到速率限制，请您控制请求频率]"),
        (RateLimit, None, "该模型当前访问量过大，请您稍后再试"),
        (RateLimit, None, "You exceeded your current quota. Please retry in 23.5s."),
        (Outage, None, "API Error: Unable to connect to API (ECONNREFUSED)"),
        (Outage, None, "unexpected status 502 Bad Gateway"),
        (Outage, None, "[API Error: 503 upstream is away]"),
        (Outage, None, "stream disconnected before completion: error sending request"),
        (Limit, Some(429), "You’ve hit your weekly limit"),
        (Limit, Some(429), "You're out of extra usage · resets 3pm (UTC)"),
        (Limit, None, "You've hit your usage limit. Upgrade to Plus, or try again at 7:58 PM."),
        (Limit, Some(429), "已达到 5 小时的使用上限。您的限额将在 2026-08-15 01:12:08 重置。"),
        (Limit, Some(403), "Failed to authenticate. You've reached your usage limit for this billing cycle."),
        (Limit, Some(429), "hour allocated quota exceeded"),
        (Limit, Some(429), "usage limit exceeded (2056)"),
        (Limit, None, "You have exhausted your capacity on this model. Your quota will reset after 3h2m1s."),
        (Limit, Some(429), "Rate limit reached. Try again in 2 hours."),
        (Quota, Some(429), "You're out of usage credits"),
        (Quota, Some(429), "You're out of extra usage"),
        (Quota, Some(429), "Your org is out of usage"),
        (Quota, Some(429), "You've hit your org's monthly spend limit"),
        (Quota, None, "Your workspace is out of credits. Add credits to continue."),
        (Quota, None, "You hit your spend cap set by the owner of your workspace."),
        (Quota, None, "To use Codex with your ChatGPT plan, upgrade to Plus"),
        (Quota, Some(429), "[1113][余额不足或无可用资源包,请充值。]"),
        (Quota, Some(500), "insufficient balance (1008)"),
        (Quota, Some(429), "Your account is suspended due to insufficient balance. Try again in 5 minutes."),
        (Quota, Some(400), "Access denied, please make sure your account is in good standing."),
        (Login, Some(400), "This organization has been disabled."),
        (Login, None, "Your organization has disabled Claude subscription access for Claude Code"),
        (Login, None, "IneligibleTierError: This client is no longer supported"),
        (Login, None, "Qwen OAuth free tier was discontinued on 2026-04-15."),
        (Login, None, "Authentication Fails, Your api key is invalid"),
        (Login, None, "令牌已过期或验证不正确"),
        (ContextFull, Some(400), "Invalid request: Your request exceeded model token limit: 262144"),
        (ContextFull, Some(400), "Range of input length should be [1, 129024]"),
        (ContextFull, Some(400), "invalid params, context window exceeds limit (2013)"),
        (Other, Some(400), "Invalid schema for the function `rate_limit`: internal server error is no type"),
        (Other, None, "stream disconnected before completion: Incomplete response returned, reason: x"),
        (Other, None, "wrote 500 lines in 429 ms"),
    ];
    for (kind, status, message) in messages {
        assert_eq!(Fault::classify(status, message).kind, kind, "{message}");
    }
}

#[test]
fn the_time_of_a_reset_is_read_in_each_wording_and_zone() {
    let now: Timestamp = "2026-12-29T16:00:00Z".parse().unwrap();
    for (message, expected) in [
        ("session limit · resets 7:30pm (Asia/Nicosia)", "2026-12-29T17:30:00Z"),
        ("resets 12am (America/New_York)", "2026-12-30T05:00:00Z"),
        ("resets 3am (UTC)", "2026-12-30T03:00:00Z"),
        ("resets 3:59pm (UTC)", "2026-12-29T15:59:00Z"),
        ("weekly limit · resets Jan 2, 9am (Europe/Berlin)", "2027-01-02T08:00:00Z"),
        ("resets Jan 2 at 9:15am (UTC)", "2027-01-02T09:15:00Z"),
        ("resets Mon 12:00am UTC", "2027-01-04T00:00:00Z"),
        ("Claude AI usage limit reached|1798570800", "2026-12-29T19:00:00Z"),
        (r#"{"type":"usage_limit_reached","resets_at":1798570800}"#, "2026-12-29T19:00:00Z"),
        ("You will regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01T00:00:00Z"),
        ("5-hour usage limit, resets at 2026-12-30T05:00:00+08:00 (2056)", "2026-12-29T21:00:00Z"),
        ("Access resets at 1:05 PM GMT-3:30.", "2026-12-29T16:35:00Z"),
        ("The quota will reset at 12-31 09:25:00 UTC.", "2026-12-31T09:25:00Z"),
        ("It resets at midnight Pacific", "2026-12-30T08:00:00Z"),
        ("Your limit will reset at 2026-12-30 03:12:08", "2026-12-29T19:12:08Z"),
        ("已达到 5 小时的使用上限。您的限额将在 2026-12-30 03:12:08 重置。", "2026-12-29T19:12:08Z"),
        ("额度将于12月30日 下午3点恢复", "2026-12-30T07:00:00Z"),
        ("已达到 5 小时的使用上限，请在 1 小时 30 分钟后重试", "2026-12-29T17:30:00Z"),
        ("Try again in 4 days 2 hours 5 minutes.", "2027-01-02T18:05:00Z"),
        ("Your quota will reset after 3h2m1s.", "2026-12-29T19:02:01Z"),
        ("Please try again in 250ms.", "2026-12-29T16:00:00.25Z"),
        ("retry-after: 90", "2026-12-29T16:01:30Z"),
    ] {
        assert_eq!(reset::named_in(message, now), Some(expected.parse().unwrap()), "{message}");
    }
    let local = reset::named_in("or try again at Jan 3rd, 2027 7:58 PM.", now).unwrap();
    assert_eq!(local.to_zoned_datetime(TimeZone::system()).datetime().to_string(), "2027-01-03T19:58:00");
    for message in [
        "Try again later",
        "retry 3 of 5",
        "The limit resets monthly",
        "resets 25:99",
        "resets 3pm (Mars/Olympus)",
        "resets 2026-13-45",
        "try again in 99999999999999999999999 days",
    ] {
        assert_eq!(reset::named_in(message, now), None, "{message}");
    }
}

#[test]
fn a_commands_output_counts_only_in_a_form_that_a_providers_client_prints() {
    let kind = |text: &str| {
        let lines: Vec<String> = text.lines().map(str::to_owned).collect();
        Fault::of_last_lines(lines.iter()).map(|fault| fault.kind)
    };
    for (text, expected) in [
        ("You've hit your session limit · resets 3pm", Limit),
        ("ERROR: You've hit your usage limit.\ntokens used\n0", Limit),
        ("litellm.RateLimitError: slow down", RateLimit),
        ("openai.APIStatusError: Error code: 402 - {'message': 'Insufficient Balance'}", Quota),
        ("API Error: 500 Internal server error", Outage),
        ("429 已达到 5 小时的使用上限。", Limit),
    ] {
        assert_eq!(kind(text), Some(expected), "{text}");
    }
    for text in [
        "I could not make the rate limit work",
        "Error: insufficient balance",
        "GET /books: HTTP 500 Internal Server Error",
        "API Error: 429 Too Many Requests\n1 failed, 3 passed",
        "AssertionError: expected 'API Error: 429'",
    ] {
        assert_eq!(kind(text), None, "{text}");
    }
}

#[test]
fn a_tools_error_on_stderr_is_not_the_providers() {
    for line in
        ["Error executing tool web_fetch: status 429", "MCP server db: unauthorized", "connection refused"]
    {
        assert_eq!(Fault::of_stderr(line).kind, Other, "{line}");
    }
}
