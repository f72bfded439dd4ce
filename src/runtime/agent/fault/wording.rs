//! The words and code names with which providers refuse a request.

use std::sync::LazyLock;

use regex::Regex;

use super::{FaultKind, pattern};

#[derive(Clone, Copy)]
pub enum Wording {
    /// The words outrank any status.
    Certain(FaultKind),
    /// What was paid for is spent. It is a limit if the message says when it renews.
    SpentUnlessRenewed,
    /// The words count where the status says nothing else.
    Likely(FaultKind),
}

/// The first wording that matches decides. Google and DashScope word a limit per minute as a quota, and Codex
/// offers credits and upgrades in the message of a limit that renews.
const WORDINGS: [(Wording, &[&str]); 10] = [
    (Wording::Certain(FaultKind::Other), &["incomplete response returned"]),
    (
        Wording::Certain(FaultKind::ContextFull),
        &[
            "prompt.is.too.long|prompt_too_long|context.?(overflow|length.exceeded)|maximum context length",
            "(exceeds?|out of room in) the (model's )?context window|input token count .* exceeds",
            "exceeded model token limit|range of input length|context window exceeds|prompt exceeds max length",
            "(prompt|输入|上下文) ?(长度)?(超长|过长|超过|超出)",
        ],
    ),
    (
        Wording::Certain(FaultKind::Quota),
        &[
            "insufficient.(balance|credits|funds)|credit balance|balance is insufficient|billing.error",
            "arrearage|account is in good standing|exceeded_current_quota_error|credits_depleted",
            "free allocated quota|free tier of the model has been exhausted|(plan|package) has expired",
            "余额不足|欠费|请充值|套餐已(到期|过期)|免费额度已经?(耗尽|用完)",
        ],
    ),
    (
        Wording::Certain(FaultKind::RateLimit),
        &[
            "not your usage limit|per.?min|please retry in [0-9.]+m?s|#token-limit|throttling\\.",
            "concurrency allocated quota|allocated quota exceeded, please increase|model_capacity_exhausted",
        ],
    ),
    (
        Wording::SpentUnlessRenewed,
        &["out of (extra )?(usage|credits)|spend(ing)?.(limit|cap)|usage allocation has been disabled"],
    ),
    (
        Wording::Certain(FaultKind::Limit),
        &[
            "usage.limit|(hit|reached) your [a-z0-9 .-]{0,30}limit|daily quota|exhausted your capacity",
            "(hour|session|daily|weekly|monthly) limit (reached|exhausted|exceeded)|per.?day|TPD rate limit",
            "(hour|week|month|usage) allocated quota",
            "使用上限|限额将[在于]|(今日|每日|当日|每周|每月).{0,12}(上限|限额|用完)",
        ],
    ),
    (
        Wording::SpentUnlessRenewed,
        &[
            "insufficient.quota|exceeded your current quota|quota.(has been )?(exceeded|exhausted)",
            "TerminalQuotaError|upgrade to plus|usage_not_included|(额度|配额)(不足|已?经?(用完|用尽|耗尽))",
        ],
    ),
    (
        Wording::Certain(FaultKind::Login),
        &[
            "unauthori[sz]ed|unauthenticated|authenticat(ion|e)\\W?_?(fail(ed|s)|error|required)",
            "failed to authenticate|(invalid|incorrect|missing).?(x-)?api.?key|api.key (not valid|is missing)",
            "(missing environment variable:|must specify the) .?\\w*key|not logged in|please (run /)?log ?in",
            "(log|sign) in again|ProviderAuthError|set an auth method|no auth type|login fail",
            "(organization|account) has been (disabled|suspended|deactivated)|disabled claude subscription",
            "IneligibleTier|free tier was discontinued|oauth token (has )?(expired|(been )?revoked)",
            "(身份验证|鉴权|认证)失败|(令牌|token ?|密钥)(已过期|无效|非法)|无效的(令牌|密钥| ?api)|账户已被(锁定|禁用)",
        ],
    ),
    (
        Wording::Likely(FaultKind::RateLimit),
        &[
            "rate.?limit|too many requests|overloaded|resource.exhausted|at capacity|high demand|server is busy",
            "速率限制|限流|(并发数?|频率)过高|访问量过大|请求过于频繁|(服务|系统)器?繁忙|负载已饱和",
        ],
    ),
    (
        Wording::Likely(FaultKind::Outage),
        &[
            "unable to connect|cannot connect to api|connection (error|refused|reset|failed|closed)|fetch failed",
            "ECONN(REFUSED|RESET)|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|socket hang up|request timed out|network error",
            "stream disconnected|error sending request|waiting for network|API(Connection|Timeout)Error",
            "internal.?server.?error|server_error|service.?unavailable|bad gateway|gateway time.?out",
            "内部错误|网络(错误|异常)|服务(暂时?)?不可用|请求超时",
        ],
    ),
];

/// What may stand before a provider's words on a line.
const LINE_START: &str = r"^\W*((error|fatal|错误)\W+)?";
/// A line that starts in one of these ways was printed by a provider's client.
const PROVIDER_OPENINGS: [&str; 9] = [
    r"API (error|错误)|error code: \d{3} - |unexpected status \d{3}|exceeded retry limit|stream disconnected",
    r"(litellm|openai|anthropic|zhipuai|dashscope|google)\.[\w.]*(error|exhausted|exception)",
    r"(\d{3} )?\{.*(_error|insufficient_quota|arrearage|.code.: ?.1[0-3]\d\d)",
    r"[45]29\W+\w|402\W+insufficient balance|(terminal|retryable)QuotaError|IneligibleTierError",
    r"you('ve| have)? (hit|reached|exceeded|exhausted) your |(you're|your (org|workspace) is) out of ",
    r"(your )?credit balance is too low|(claude (ai )?)?(usage|5-hour|weekly) limit reached|prompt is too long",
    r"server is temporarily limiting|selected model is at capacity|we're currently experiencing high demand",
    r"unable to connect to api|failed to authenticate\. |(invalid api key|not logged in) · |qwen oauth ",
    r"您?已达到.{0,12}使用上限|余额不足或无可用资源包|您的账户已(欠费|达到速率限制)|该模型当前访问量过大",
];

/// Returns what the text's words say, if anything.
pub fn of(text: &str) -> Option<Wording> {
    static PATTERNS: LazyLock<[(Wording, Regex); WORDINGS.len()]> =
        LazyLock::new(|| WORDINGS.map(|(wording, parts)| (wording, pattern(&parts.join("|")))));
    let text = text.replace('’', "'");
    PATTERNS.iter().find(|(_, pattern)| pattern.is_match(&text)).map(|(wording, _)| *wording)
}

/// Returns the first HTTP status of an error that the text names as one.
pub fn status_in(text: &str) -> Option<u64> {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^|(?:status|http|error|code|rejected|错误)\W{1,4})([45][0-9]{2})\b"));
    STATUS.captures(text)?[1].parse().ok()
}

pub fn is_from_provider(line: &str) -> bool {
    static OPENING: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!("{LINE_START}({})", PROVIDER_OPENINGS.join("|"))));
    OPENING.is_match(&line.replace('’', "'"))
}

pub fn is_about_tool(line: &str) -> bool {
    static TOOL: LazyLock<Regex> = LazyLock::new(|| pattern(r"executing tool|\br?mcp\b|tools::"));
    TOOL.is_match(line)
}

pub fn is_about_test(line: &str) -> bool {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"assert|\bexpected\b|\btests?\b|(?-i:\bFAIL(ED)?\b)|\d+ fail(ed|ing)|^not ok|[✕✖✗]|测试")
    });
    TEST.is_match(line)
}
