//! Decides which credentials go to the far side. Without `send: [keys]`, none does.

use crate::config::Sandbox;
use crate::phrase::{Phrase, listed, phrase};
use crate::runtime::site::{AgentSettings, environment_with};
use crate::runtime::{agent, sandbox};
use crate::secrets::is_credential;

/// Adds the credentials that the agent would inherit in a sandbox on this machine.
pub fn add_to(settings: &mut AgentSettings) {
    let (home, environment) = environment_with(&settings.env);
    let own = agent::needs(&settings.program, &home, &environment).variables;
    for (name, value) in sandbox::credentials_kept(&settings.sandbox, &own) {
        settings.env.entry(name).or_insert(value);
    }
}

/// Returns the credentials that `setup` or a check would inherit in a sandbox on this machine.
pub fn of_command(settings: &Sandbox) -> Vec<(String, String)> {
    sandbox::credentials_kept(settings, &[])
}

/// Takes out the credentials that the configuration itself holds, and returns a note if there were any.
pub fn remove_from(settings: &mut AgentSettings, location: &str) -> Option<Phrase> {
    let mut withheld = Vec::new();
    let mut keep = |name: &str, value: &str| {
        let is_secret = is_credential(name, value);
        withheld.extend(is_secret.then(|| name.to_owned()));
        !is_secret
    };
    settings.env.retain(|name, value| keep(name, value));
    settings.servers.retain_mut(|(name, server)| {
        server.env.retain(|name, value| keep(name, value));
        server.url.as_ref().is_none_or(|url| !is_credential("URL", url) || keep(name, url))
    });
    let names = listed(&withheld);
    (!withheld.is_empty()).then(|| {
        phrase!(
            "not sent to {location}, since `runs_on` does not say `send: [keys]`: {names}",
            "`runs_on` 中没有 `send: [keys]`，因此未发送到 {location}：{names}"
        )
    })
}
