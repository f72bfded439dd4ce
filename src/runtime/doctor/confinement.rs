//! The sandboxes: which engine starts, why none does, and which credentials stay outside.

use super::{Diagnosis, Health, sandboxes_of_roles};
use crate::config::{Config, Engine, Sandbox};
use crate::phrase::Phrase;
use crate::runtime::sandbox;

const SUBJECT: &str = "sandbox";

pub fn examine(config: &Config) -> Vec<Diagnosis> {
    let sandboxes = [config.sandbox_of_checks()].into_iter().chain(sandboxes_of_roles(config));
    let sandboxes = super::without_repeats(sandboxes.collect());
    sandboxes.iter().flat_map(engine).collect()
}

fn engine(settings: &Sandbox) -> Vec<Diagnosis> {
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
