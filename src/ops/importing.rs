//! Brings a forge's open issues onto the board.

use super::permission::{allow_running, as_pm};
use crate::board::RoleName;
use crate::error::Result;
use crate::logging::LogFailure;
use crate::phrase::{listed, phrase, plural};
use crate::project::Project;
use crate::runtime::sync;
use crate::write::Receipt;
use crate::write::plan::import::{MOST_AT_ONCE, plan_import};
use crate::write::plan::tasks::with_remark;
use crate::{forge, history};

/// Adds a draft for each open issue, or each with this label, that has not been imported yet.
pub fn import(project: &Project, caller: Option<&RoleName>, label: Option<&str>) -> Result<Receipt> {
    let accepted = allow_running(project, caller, "import")?;
    let issues = forge::connect(project, &accepted.config)?.open_issues(label)?;
    let fetched = sync::fetch_board(project, &accepted).or_log("fetch the board before an import");
    let tips: Vec<_> = project.board_head().into_iter().chain(fetched.clone().flatten()).collect();
    let earlier = history::imported_issues(project, &accepted, &tips)?;
    let add_some =
        || as_pm(project, caller, "import", |snapshot| plan_import(project, snapshot, &issues, &earlier));
    let mut receipt = add_some()?;
    let mut last_count = receipt.several.len();
    while last_count == MOST_AT_ONCE {
        let more = add_some()?;
        last_count = more.several.len();
        receipt.several.extend(more.several);
        receipt.id = more.id.or(receipt.id);
    }
    let (count, ending) = (receipt.several.len(), plural(receipt.several.len()));
    if count > 0 {
        let ids = listed(receipt.several.iter().map(|(_, id)| id));
        let imported = phrase!(
            "Imported {count} issue{ending} as draft{ending}: {ids}",
            "已把 {count} 个议题导入为草稿：{ids}"
        );
        let doubt = phrase!(
            "git could not fetch, so another clone may have them too",
            "git 无法获取远程内容，其他克隆可能也已导入"
        );
        receipt.summary = with_remark(imported, fetched.is_none().then_some(doubt));
    }
    Ok(receipt)
}
