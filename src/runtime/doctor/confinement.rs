//! The sandboxes: which engine starts, why none does, and which credentials stay outside.

use std::collections::BTreeMap;

use super::{Diagnosis, Health, sandboxes_of_roles};
use crate::config::{Config, Engine, Sandbox};
use crate::phrase::{Phrase, phrase};
use crate::runtime::sandbox;

const SUBJECT: &str = "sandbox";

pub fn examine(config: &Config) -> Vec<Diagnosis> {
    let sandboxes = [config.sandbox_of_checks()].into_iter().chain(sandboxes_of_roles(config));
    let sandboxes = super::without_repeats(sandboxes.collect());
    sandboxes.iter().flat_map(engine).chain(withheld(config)).collect()
}

/// Names the credentials that each sandboxed role goes without. Roles that lack the same ones share a line.
fn withheld(config: &Config) -> Vec<Diagnosis> {
    let mut roles_by_names: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for role in &config.local_programs().collect::<Vec<_>>() {
        let names = sandbox::credentials_withheld_from(config, role);
        // A sandbox that cannot start has a diagnosis of its own.
        let is_sandboxed = || {
            sandbox::probe(&config.sandbox_of_program(role)).is_ok_and(|probe| probe.engine != Engine::None)
        };
        if !names.is_empty() && is_sandboxed() {
            roles_by_names.entry(names.join(", ")).or_default().push(role.label());
        }
    }
    let diagnosis = |(names, roles): (String, Vec<String>)| {
        let roles = roles.join(", ");
        let message = phrase!(
            "withheld from {roles}: {names}; the sandbox's `env` lets a variable through",
            "不会传给 {roles} 的变量：{names}；可用沙箱的 `env` 放行"
        );
        Diagnosis::new("variables", Health::Ok, message)
    };
    roles_by_names.into_iter().map(diagnosis).collect()
}

pub fn engine(settings: &Sandbox) -> Vec<Diagnosis> {
    let probe = match sandbox::probe(settings) {
        Ok(probe) => probe,
        Err(error) => return vec![Diagnosis::of(SUBJECT, Err(error))],
    };
    let mut found: Vec<_> =
        probe.notes.into_iter().map(|note| Diagnosis::new(SUBJECT, Health::Warning, note)).collect();
    if probe.engine != Engine::None {
        let name = Phrase::verbatim(format!("{:?}", probe.engine).to_lowercase());
        found.insert(0, Diagnosis::new(SUBJECT, Health::Ok, name));
    } else if let Some(no_sandbox) = found.first_mut() {
        no_sandbox.fix = probe.remedy;
    }
    found
}
