//! Asks the forge whether it knows the repository and the token.

use super::{Diagnosis, Health};
use crate::error::Error;
use crate::forge::{self, ForgeError};
use crate::history;
use crate::phrase::{listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::runtime::sync;

const SUBJECT: &str = "forge";

/// The token goes only to a forge that the PM has said yes to.
pub fn examine(project: &Project, snapshot: &Snapshot) -> Option<Diagnosis> {
    if !snapshot.config.lands_by_pull_request() && snapshot.config.forge.is_none() {
        return None;
    }
    let accepted =
        sync::allowed_settings(snapshot).filter(|it| it.config.commands() == snapshot.config.commands());
    let Some(accepted) = accepted else {
        return Some(Diagnosis::warning(
            SUBJECT,
            phrase!(
                "it is not asked until you have said yes to what {CONFIG_FILE} says",
                "在你确认 {CONFIG_FILE} 的内容之前，不会访问它"
            ),
            phrase!("`helmroom --as pm sync` is that yes.", "运行 `helmroom --as pm sync` 即表示确认。"),
        ));
    };
    let ask = || {
        let target = history::target_of(project, &accepted)?.name;
        let methods = forge::connect(project, &accepted.config)?.merge_methods(&target)?;
        if methods.is_empty() && accepted.config.lands_by_pull_request() {
            return Err(ForgeError::Failed(Error::failed(phrase!(
                "the token can merge no pull request into {target}",
                "该令牌无法向 {target} 合并拉取请求"
            ))));
        }
        let methods = listed(methods.iter().map(|method| method.key()));
        Ok(phrase!(
            "it takes the token, and merges into {target} by: {methods}",
            "令牌有效；可合并到 {target} 的方式：{methods}"
        ))
    };
    let answer = ask();
    let worst = if matches!(answer, Err(ForgeError::Failed(_))) { Health::Error } else { Health::Warning };
    let diagnosis = Diagnosis::of(SUBJECT, answer.map_err(Error::from));
    Some(Diagnosis { health: diagnosis.health.min(worst), ..diagnosis })
}
