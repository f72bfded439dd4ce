//! Finds roles whose folders do not fit the project.

use super::{ProjectFiles, SHARED};
use crate::board::{Place, Role, RoleName};
use crate::config::{lines_declaring, repo_path};
use crate::error::Result;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::{CONFIG_FILE, PathSet};

#[derive(Clone, Debug)]
pub struct Misfit {
    pub role: RoleName,
    pub place: Place,
    owns: Vec<String>,
    /// This is what the configuration says, where the card overrides it.
    overridden: Option<Vec<String>>,
}

impl Misfit {
    /// A role that owns nothing yet may be meant to create its folder, so only a disagreement is a fault.
    pub fn is_fault(&self) -> bool {
        self.overridden.is_some()
    }

    pub fn key(&self) -> &'static str {
        if self.is_fault() { "owns_overridden" } else { "owns_nothing" }
    }

    pub fn describe(&self) -> Phrase {
        let (role, owns) = (&self.role, listed(&self.owns));
        match self.overridden.as_ref().map(listed) {
            Some(declared) => phrase!(
                "the card of {role} says that it owns {owns}, and overrides {declared} in {CONFIG_FILE}",
                "{role} 的角色卡写着可写 {owns}，覆盖了 {CONFIG_FILE} 中的 {declared}"
            ),
            None => phrase!(
                "{role} owns only {owns}, where there is no file yet",
                "{role} 只能写 {owns}，而那里还没有任何文件"
            ),
        }
    }

    pub fn remedy(&self) -> Phrase {
        let place = &self.place;
        phrase!(
            "Set its folders under Team settings in the control room, or at {place}.",
            "请在控制室的团队设置中修改它的可写目录，或修改 {place}。"
        )
    }
}

pub fn misfits(project: &Project, snapshot: &Snapshot) -> Result<Vec<Misfit>> {
    let roles = snapshot.config.complete(snapshot.board.roles.clone());
    let limited: Vec<&Role> =
        roles.iter().filter(|role| !role.name.is_pm() && !role.owns.is_empty()).collect();
    if limited.is_empty() {
        return Ok(Vec::new());
    }
    let files = ProjectFiles::of(project)?;
    let misfit = |role: &Role| {
        let owned = PathSet::new(&role.owns);
        let is_same = |declared: &Vec<String>| {
            let covers =
                |one: &[String], other: &[String]| other.iter().all(|path| PathSet::new(one).covers(path));
            declared.is_empty() || covers(declared, &role.owns) && covers(&role.owns, declared)
        };
        let declared = snapshot.config.role(&role.name).map(|declared| declared.owns.clone());
        let overridden = declared.filter(|declared| !is_same(declared));
        let is_on_card =
            snapshot.board.roles.iter().any(|card| card.name == role.name && !card.owns.is_empty());
        let place =
            role.card.clone().filter(|_| is_on_card).unwrap_or_else(|| declaration(snapshot, &role.name));
        (overridden.is_some() || !files.all().any(|file| owned.contains(file))).then(|| Misfit {
            role: role.name.clone(),
            place,
            owns: role.owns.clone(),
            overridden,
        })
    };
    Ok(limited.into_iter().filter_map(misfit).collect())
}

/// Says which other role owns one of this role's paths too. Lock files and tests are meant to be shared.
pub fn shared_folder(roles: &[Role], name: &RoleName) -> Option<Phrase> {
    let role = roles.iter().find(|role| role.name.is(name))?;
    let covers = |outer: &String, inner: &String| PathSet::new(&[outer]).covers(inner);
    let mut own = role.owns.iter().filter(|path| !SHARED.contains(&repo_path(path).as_str()));
    own.find_map(|path| {
        let mut others = roles.iter().filter(|other| !other.name.is(name) && !other.name.is_pm());
        let other =
            others.find(|other| other.owns.iter().any(|its| covers(its, path) && covers(path, its)))?;
        let mut both = [name.as_str(), other.name.as_str()];
        both.sort_unstable();
        let [first, second] = both;
        Some(phrase!(
            "{first} and {second} both own {path}, so their tasks may change the same files at once",
            "{first} 和 {second} 都可写 {path}，它们的任务可能同时修改同一文件"
        ))
    })
}

fn declaration(snapshot: &Snapshot, name: &RoleName) -> Place {
    let lines = lines_declaring(snapshot.config_text.as_deref().unwrap_or_default(), name);
    Place { file: CONFIG_FILE.into(), line: lines.first().copied().unwrap_or(1) }
}
