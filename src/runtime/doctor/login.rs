//! Which account pays for a role's runs, and whether its login can be reached.

use super::{Diagnosis, Health};
use crate::config::{Config, Engine, RoleConfig};
use crate::phrase::{Phrase, phrase};
use crate::runtime::agent::{self, Login};
use crate::runtime::{run, sandbox};

pub fn login_of(role: &RoleConfig) -> Login {
    let (home, environment) = run::role_environment(role);
    role.program().map_or(Login::Unknown, |program| agent::login(&program, &home, &environment))
}

/// Says so where a key pays although the PM has a subscription.
pub fn unexpected_payer(role: &RoleConfig) -> Option<Phrase> {
    let Login::Key { source, replaces_subscription: true } = login_of(role) else { return None };
    let name = agent::name(&role.program()?);
    Some(phrase!(
        "{name} will be billed to the API key in {source}, not to your subscription",
        "{name} 的费用将计入 {source} 中的 API key，而不是你的订阅"
    ))
}

pub fn examine(config: &Config, role: &RoleConfig) -> Option<Diagnosis> {
    let (subject, program) = (&role.label(), role.program()?);
    let name = agent::name(&program);
    let ok = |message| Diagnosis::new(subject, Health::Ok, message);
    let use_a_key =
        |variable| phrase!("Export an API key as {variable}.", "请把 API key 导出为 {variable}。");
    let is_sandboxed =
        || sandbox::probe(&config.sandbox_of_program(role)).is_ok_and(|probe| probe.engine != Engine::None);
    Some(match login_of(role) {
        Login::Unknown => return None,
        Login::Subscription => ok(phrase!("your subscription pays for {name}", "{name} 使用你的订阅")),
        Login::Key { source, replaces_subscription: false } => {
            ok(phrase!("the API key in {source} pays for {name}", "{name} 的费用计入 {source} 中的 API key"))
        }
        Login::Key { source, .. } if source.contains(".json") => Diagnosis::warning(
            subject,
            unexpected_payer(role)?,
            phrase!("To use the subscription, remove that setting.", "要使用订阅，请删除该设置。"),
        ),
        Login::Key { source, .. } => Diagnosis::warning(
            subject,
            unexpected_payer(role)?,
            phrase!(
                "To use the subscription, unset it, or give the role `env: {{{source}: \"\"}}`.",
                "要使用订阅，请取消该变量，或给角色加上 `env: {{{source}: \"\"}}`。"
            ),
        ),
        Login::Missing => Diagnosis::warning(
            subject,
            phrase!("found no login for {name}", "没有找到 {name} 的登录信息"),
            log_in_hint(&name),
        ),
        Login::OutOfReach { variable } if is_sandboxed() => Diagnosis::warning(
            subject,
            phrase!(
                "{name} seems to keep its login in the keychain or in ~/.env, and the sandbox hides both",
                "{name} 的登录信息似乎保存在钥匙串或 ~/.env 中，两者在沙箱中都不可见"
            ),
            use_a_key(variable),
        ),
        Login::OutOfReach { .. } => return None,
        Login::Discontinued { variable } => Diagnosis::warning(
            subject,
            phrase!(
                "{name} is set to a personal login, which its vendor has discontinued",
                "{name} 设置为个人账号登录，而厂商已停止提供这种登录"
            ),
            phrase!(
                "Export an API key as {variable}, and choose it with /auth in {name}.",
                "请把 API key 导出为 {variable}，并在 {name} 中用 /auth 选用它。"
            ),
        ),
    })
}

pub fn log_in_hint(name: &str) -> Phrase {
    phrase!(
        "Start {name} yourself and log in, or export its API key. A sandbox cannot reach a keychain.",
        "请自己启动 {name} 并登录，或导出它的 API key。沙箱无法访问钥匙串。"
    )
}
