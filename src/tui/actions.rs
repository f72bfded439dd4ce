//! The one table of actions. Keys, the footer, help, the menu and the key reference all come from it.

use crate::language::Language;

/// The view on the screen, which decides the keys that apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Inbox,
    Board,
    Review,
    Agents,
    Plan,
    Timeline,
    Detail,
    Reading,
}

/// A section of the help and the menu. It also decides in which contexts its keys apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Global,
    Task,
    Inbox,
    Marks,
    Board,
    Review,
    Agents,
    Terminal,
    Timeline,
    Reading,
    Team,
    Alerts,
    Sharing,
    Navigation,
    Demo,
}

impl Group {
    /// The help and the menu list the groups in this order: a view's own keys, and then the wider ones.
    pub const ALL: [Self; 15] = [
        Self::Inbox,
        Self::Board,
        Self::Review,
        Self::Agents,
        Self::Terminal,
        Self::Timeline,
        Self::Reading,
        Self::Task,
        Self::Marks,
        Self::Team,
        Self::Alerts,
        Self::Sharing,
        Self::Global,
        Self::Navigation,
        Self::Demo,
    ];

    pub fn applies_in(self, context: Context) -> bool {
        match self {
            Self::Global | Self::Team | Self::Alerts | Self::Sharing | Self::Navigation | Self::Demo => true,
            Self::Task => !matches!(context, Context::Timeline | Context::Agents | Context::Reading),
            Self::Inbox => context == Context::Inbox,
            Self::Marks => matches!(context, Context::Inbox | Context::Board | Context::Plan),
            Self::Board => context == Context::Board,
            Self::Review => context == Context::Review,
            Self::Agents => context == Context::Agents,
            Self::Terminal => matches!(context, Context::Inbox | Context::Agents),
            Self::Timeline => context == Context::Timeline,
            Self::Reading => context == Context::Reading,
        }
    }

    pub fn title(self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Global => ("Everywhere", "通用"),
            Self::Task => ("The selected task", "选中的任务"),
            Self::Inbox => ("Inbox", "待办"),
            Self::Marks => ("Several tasks at once", "批量操作"),
            Self::Board => ("Board", "看板"),
            Self::Review => ("Review", "审核"),
            Self::Agents => ("Agents", "成员"),
            Self::Terminal => ("An agent's own terminal", "成员自己的终端"),
            Self::Timeline => ("Timeline", "时间线"),
            Self::Reading => ("How the board is read", "任务板的读法"),
            Self::Team => ("The team", "团队"),
            Self::Alerts => ("Alerts and problems", "警报和问题"),
            Self::Sharing => ("Git and other clones", "Git 和其他克隆"),
            Self::Navigation => ("Moving about", "移动"),
            Self::Demo => ("In the demo", "示例项目"),
        };
        language.pick(english, chinese)
    }
}

pub struct Entry {
    pub action: Action,
    /// The action's name in `keys.yaml`.
    pub name: &'static str,
    pub group: Group,
    /// The default keys, separated by spaces.
    pub keys: &'static str,
    short: [&'static str; 2],
    long: [&'static str; 2],
}

impl Entry {
    /// Returns the label for the footer.
    pub fn short(&self, language: Language) -> &'static str {
        language.pick(self.short[0], self.short[1])
    }

    pub fn long(&self, language: Language) -> &'static str {
        language.pick(self.long[0], self.long[1])
    }
}

macro_rules! actions {
    ($($group:ident { $($action:ident $name:literal $keys:literal $short:expr, $long:expr;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($($action,)*)* }

        pub const TABLE: &[Entry] = &[
            $($(Entry { action: Action::$action, name: $name, group: Group::$group, keys: $keys, short: $short, long: $long },)*)*
        ];
    };
}

impl Action {
    /// These answer with a question's options. Their keys follow those of the views.
    pub const OPTIONS: [Self; 4] =
        [Self::FirstOption, Self::SecondOption, Self::ThirdOption, Self::FourthOption];

    /// A PM uses these ten most. The decisions lead, so that in the menu they are an arrow key or two away.
    const MOST_USED: [Self; 10] = [
        Self::Comment,
        Self::Approve,
        Self::Merge,
        Self::Reject,
        Self::Answer,
        Self::NextNeed,
        Self::Try,
        Self::Plan,
        Self::Run,
        Self::Stop,
    ];

    pub fn entry(self) -> &'static Entry {
        &TABLE[self as usize]
    }
}

/// A heading with the actions under it.
pub struct Section {
    pub title: &'static str,
    pub actions: Vec<Action>,
}

/// Lists each of the wanted actions once: first the most used, and then the rest by group.
pub fn sections(language: Language, is_wanted: impl Fn(Action) -> bool) -> Vec<Section> {
    let most_used =
        Section { title: language.pick("Most used", "常用"), actions: Action::MOST_USED.into() };
    let rest = Group::ALL.map(|group| {
        let actions = TABLE.iter().filter(|entry| entry.group == group).map(|entry| entry.action);
        let actions = actions.filter(|action| !Action::MOST_USED.contains(action)).collect();
        Section { title: group.title(language), actions }
    });
    let mut sections: Vec<Section> = [most_used].into_iter().chain(rest).collect();
    sections.retain_mut(|section| {
        section.actions.retain(|action| is_wanted(*action));
        !section.actions.is_empty()
    });
    sections
}

actions! {
    Global {
        Stop "stop" "ctrl-x" ["STOP", "停止"], ["STOP_NOW: stop everyone, at once", "STOP_NOW：立即停止所有人"];
        Open "open" "enter" ["open", "打开"], ["Open; in a review or a task, its menu", "打开；在审核或详情中弹出菜单"];
        NextNeed "next" "n" ["next", "下一项"], ["Next thing that needs me", "下一件需要我处理的事"];
        Digest "digest" "D" ["digest", "摘要"], ["What happened while I was away", "我不在时发生了什么"];
        Undo "undo" "u" ["undo", "撤销"], ["Undo my latest decision", "撤销我最近的决定"];
        Search "search" "/" ["search", "搜索"], ["Search", "搜索"];
        NextMatch "next-match" "." ["next match", "下个匹配"], ["Next match", "下一个匹配"];
        PreviousMatch "previous-match" "," ["previous match", "上个匹配"], ["Previous match", "上一个匹配"];
        Back "back" "esc" ["back", "返回"], ["Back, or clear the search and filters", "返回，或清除搜索和筛选"];
        Palette "menu" ": ctrl-p" ["menu", "菜单"], ["Menu of all that can be done now", "列出当前可用的全部操作"];
        Help "help" "? f1" ["help", "帮助"], ["Help", "帮助"];
        Quit "quit" "q ctrl-c" ["quit", "退出"], ["Quit", "退出"];
    }
    Task {
        Approve "approve" "a" ["approve", "通过"], ["Approve", "通过"];
        Reject "reject" "r" ["reject", "打回"], ["Reject, with a reason", "打回，并写明理由"];
        Answer "answer" "w" ["answer", "答复"], ["Answer its question, or deal with its failure", "答复它的提问，或处理它的失败"];
        Retry "retry" "y" ["retry", "重试"], ["Give it a fresh set of tries", "让它重新尝试"];
        Release "release" "p" ["release", "发布"], ["Release it: make it ready", "发布：改为待领取"];
        Done "done" "d" ["done", "完成"], ["Mark it done", "标为完成"];
        Merge "merge" "M" ["merge", "合并"], ["Merge it, if its check passes", "合并（检查通过后）"];
        RollBack "rollback" "B" ["roll back", "回滚"], ["Roll it back, and reopen it", "回滚，并重新打开"];
        Assign "assign" "o" ["assign", "指派"], ["Assign an owner", "指派负责人"];
        Block "block" "b" ["block", "阻塞"], ["Block it, with a reason", "阻塞，并写明原因"];
        Move "move" "m" ["move", "改状态"], ["Move it to any state", "改为任意状态"];
        Note "note" "t" ["note", "备注"], ["Add a note", "添加备注"];
        Change "change" "E" ["change", "修改"], ["Change its title, priority, criteria and more", "修改标题、优先级、验收标准等"];
        Edit "edit" "e" ["edit", "编辑"], ["Open it in $EDITOR", "用 $EDITOR 打开"];
        Try "try" "x" ["try it", "试用"], ["Try it, in a throwaway copy", "在临时副本中试用"];
        Gather "evidence" "Y" ["evidence", "取证"], ["Gather evidence: run its check, tests and criteria", "收集证据：运行检查、测试和验收标准"];
        Pictures "pictures" "W" ["pictures", "截图"], ["See its pages before and after", "查看页面改动前后的截图"];
        Diff "diff" "v" ["diff", "改动"], ["Read its diff", "查看改动"];
        Detail "detail" "i" ["detail", "详情"], ["Read its text and history", "查看详情和历史"];
    }
    Inbox {
        Snooze "snooze" "z" ["later", "推迟"], ["Snooze it, or bring it back", "推迟，或取消推迟"];
        ShowSnoozed "snoozed" "Z" ["snoozed", "已推迟的"], ["Show what is snoozed, or hide it", "显示或隐藏已推迟的事项"];
        FirstOption "option-1" "6" ["answer", "答复"], ["Answer with the question's first option", "用提问的第一个选项答复"];
        SecondOption "option-2" "7" ["answer", "答复"], ["Answer with the question's second option", "用提问的第二个选项答复"];
        ThirdOption "option-3" "8" ["answer", "答复"], ["Answer with the question's third option", "用提问的第三个选项答复"];
        FourthOption "option-4" "9" ["answer", "答复"], ["Answer with the question's fourth option", "用提问的第四个选项答复"];
    }
    Marks {
        Mark "mark" "space" ["mark", "勾选"], ["Mark it, to merge, retry or release several", "勾选，以便批量合并、重试或发布"];
        MarkAll "mark-all" "ctrl-a" ["mark all", "全选"], ["Mark all that are in the same state", "勾选所有状态相同的任务"];
    }
    Board {
        Add "add" "+" ["add", "新建"], ["Add a task", "新建任务"];
        CardUp "card-up" "K" ["move up", "上移"], ["Move the card up", "把卡片上移"];
        CardDown "card-down" "J" ["move down", "下移"], ["Move the card down", "把卡片下移"];
        FilterOwner "filter-owner" "f" ["owner", "负责人"], ["Filter by owner", "按负责人筛选"];
        FilterState "filter-state" "F" ["state", "状态"], ["Filter by state", "按状态筛选"];
    }
    Review {
        Comment "comment" "c" ["comment", "批注"], ["Comment on this line", "批注这一行"];
        Viewed "viewed" "space" ["viewed", "已看"], ["Mark this file as viewed", "把这个文件标为已看"];
        NextHunk "next-hunk" "]" ["hunk", "下一处"], ["Next hunk", "下一处改动"];
        PreviousHunk "previous-hunk" "[" ["previous hunk", "上一处"], ["Previous hunk", "上一处改动"];
        NextFile "next-file" "} J" ["file", "下个文件"], ["Next file", "下一个文件"];
        PreviousFile "previous-file" "{ K" ["previous file", "上个文件"], ["Previous file", "上一个文件"];
        PickFile "files" "f" ["files", "文件"], ["Go to a file", "跳到某个文件"];
        SideBySide "side-by-side" "s" ["split", "并排"], ["Side by side, or unified", "并排或合并显示"];
        SinceRejection "since-rejection" "L" ["new only", "只看新的"], ["Only what is new since the rejection, or all", "只看打回之后的改动，或看全部"];
        Zoom "zoom" "z" ["zoom", "放大"], ["Give the diff the whole screen", "改动全屏显示"];
        Reload "reload" "ctrl-r" ["reload", "刷新"], ["Show the work as it is now", "显示最新的改动"];
    }
    Agents {
        Tell "tell" "t" ["tell", "发消息"], ["Send it a message", "给它发消息"];
        Restart "restart" "r" ["restart", "重启"], ["Restart its agent", "重启它的 agent"];
        TakeOver "takeover" "o" ["take over", "接管"], ["Take over its conversation", "接管它的对话"];
        Brief "brief" "b" ["brief", "简报"], ["Read the brief that it was given", "查看它收到的简报"];
        SwitchLog "switch-log" "c" ["log", "日志"], ["Show logs and cards, or runs and terminals", "切换显示日志，或运行过程和终端"];
        StopRole "stop-role" "s" ["stop role", "停止此人"], ["Stop this role alone", "只停止这个角色"];
        EditCard "edit-card" "e" ["edit card", "编辑角色卡"], ["Open its card in $EDITOR", "用 $EDITOR 打开角色卡"];
        RoleTask "role-task" "i" ["task", "任务"], ["Read its current task", "查看它当前的任务"];
        OpenProgram "open-program" "x" ["start", "打开程序"], ["Start its program in a new tmux pane", "在新的 tmux 窗格中打开它的程序"];
        OpenTeam "open-team" "W" ["start all", "全部打开"], ["Start every role's program in a new tmux window", "在新的 tmux 窗口中打开所有角色的程序"];
        Attach "attach" "a" ["link", "关联"], ["Link it to a running tmux pane, or unlink it", "关联到运行中的 tmux 窗格，或解除关联"];
    }
    Terminal {
        Jump "jump" "J" ["go there", "前往"], ["Go to its tmux pane", "前往它的 tmux 窗格"];
    }
    Timeline {
        FilterRole "timeline-role" "f" ["role", "角色"], ["Filter by role", "按角色筛选"];
        FilterTask "timeline-task" "F" ["task", "任务"], ["Filter by task", "按任务筛选"];
    }
    Reading {
        TeachTasks "teach-tasks" "t" ["tasks", "是任务"], ["Things like this are tasks", "这样的内容是任务"];
        TeachIgnore "teach-ignore" "x" ["no tasks", "不是任务"], ["This section holds no tasks", "这一部分没有任务"];
        TeachStatus "teach-status" "m" ["means", "含义"], ["This word means a state", "指定这个词代表的状态"];
        TeachRight "teach-right" "y" ["right", "读得对"], ["This reading is right", "这里读得对"];
        RemoveRule "remove-rule" "d" ["rules", "规则"], ["Remove a rule", "删除一条规则"];
        NextUnsure "next-unsure" "]" ["next", "下一处"], ["Next part that is unsure", "下一处不确定的地方"];
        PreviousUnsure "previous-unsure" "[" ["previous", "上一处"], ["Previous part that is unsure", "上一处不确定的地方"];
        EditLine "edit-line" "e" ["edit", "编辑"], ["Open this line in $EDITOR", "用 $EDITOR 打开这一行"];
    }
    Team {
        Run "run" "S" ["run the team", "启动团队"], ["Run the team, or shut it down", "启动团队，或让团队收工"];
        Plan "new-plan" "P" ["plan", "规划"], ["Give the planner a requirement", "把需求交给规划者"];
        ReleaseAll "release-all" "*" ["release all", "全部发布"], ["Release every draft", "发布全部草稿"];
        Import "import" "" ["import", "导入"], ["Import the forge's open issues as drafts", "把代码托管平台上未关闭的议题导入为草稿"];
        Resume "resume" "R" ["resume", "恢复"], ["Resume after a stop", "解除停止"];
        Settings "settings" "O" ["settings", "设置"], ["Team settings: roles, programs, folders and commands", "团队设置：角色、程序、目录和命令"];
        Doctor "doctor" "" ["doctor", "诊断"], ["Doctor: find what would fail a run", "诊断：查找会让运行失败的问题"];
        Rehearse "rehearse" "" ["rehearse", "演练"], ["Doctor, with a rehearsal that spends no tokens", "诊断并演练一次，不消耗 token"];
    }
    Alerts {
        Accept "accept" "A" ["accept", "接受"], ["Accept the alert, proposal or notice shown, or grant and retry", "接受显示的警报、提议或通知，或授权并重试"];
        Revert "revert" "U" ["revert", "还原"], ["Revert the alert that is shown", "还原显示的警报"];
        Trust "trust" "T" ["allow", "允许"], ["Allow what helmroom.yaml asks to run, or trust the clone that is shown", "允许 helmroom.yaml 要求的自动操作，或信任显示的克隆"];
        Problems "problems" "!" ["problems", "问题"], ["List the board's problems", "列出任务板的问题"];
        ShowReading "reading" "H" ["teach", "纠正读法"], ["See how the board is read, and teach it", "查看并纠正任务板的读法"];
    }
    Sharing {
        Sync "sync" "ctrl-s" ["sync", "同步"], ["Sync with the remote", "与远程仓库同步"];
        Commit "commit" "C" ["commit", "提交"], ["Commit the decisions that wait", "提交尚未入库的决定"];
        Clones "clones" "" ["clones", "克隆"], ["Other clones: give or withdraw trust", "其他克隆：给予或撤回信任"];
        Identity "identity" "" ["identity", "身份"], ["Show this clone's identity", "显示此克隆的身份"];
        BoardBranch "board-branch" "" ["board's branch", "任务板分支"], ["Move the board to its own branch, or back", "把任务板移到单独的分支，或移回"];
    }
    Navigation {
        Up "up" "up k" ["up", "上"], ["Up", "上"];
        Down "down" "down j" ["down", "下"], ["Down", "下"];
        Left "left" "left h" ["left", "左"], ["Left; in a diff, fold the file", "左；在改动中折叠文件"];
        Right "right" "right l" ["right", "右"], ["Right; in a diff, unfold the file", "右；在改动中展开文件"];
        PageUp "page-up" "pageup ctrl-u" ["page up", "上页"], ["A page up", "上一页"];
        PageDown "page-down" "pagedown ctrl-d" ["page down", "下页"], ["A page down", "下一页"];
        Top "top" "home g" ["top", "顶部"], ["To the top", "到顶部"];
        Bottom "bottom" "end G" ["bottom", "底部"], ["To the bottom", "到底部"];
        ShowInbox "inbox" "0" ["Inbox", "待办"], ["Show the inbox", "显示待办"];
        ShowBoard "board" "1" ["Board", "看板"], ["Show the board", "显示看板"];
        ShowReview "review" "2" ["Review", "审核"], ["Show the review", "显示审核"];
        ShowAgents "agents" "3" ["Agents", "成员"], ["Show the agents", "显示成员"];
        ShowPlan "plan" "4" ["Plan", "计划"], ["Show the plan", "显示计划"];
        ShowTimeline "timeline" "5" ["Timeline", "时间线"], ["Show the timeline", "显示时间线"];
        NextView "next-view" "tab" ["next view", "下个视图"], ["Next view", "下一个视图"];
        PreviousView "previous-view" "shift-tab" ["previous view", "上个视图"], ["Previous view", "上一个视图"];
        Repaint "repaint" "ctrl-l" ["repaint", "重绘"], ["Draw the screen afresh", "重绘屏幕"];
    }
    Demo {
        OpenPage "demo-page" "V" ["web page", "网页"], ["Open the sample's web page", "打开示例的网页"];
        ToggleTour "demo-tour" "X" ["hide", "隐藏"], ["Hide the tour, or show it again", "隐藏或重新显示导览"];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::keymap::Keymap;

    const GENERATED_MARKER: &str = "<!-- The rest is generated from the table of actions. -->\n";

    #[test]
    fn every_action_is_in_one_section() {
        let sections = sections(Language::English, |_| true);
        let mut listed: Vec<Action> = sections.into_iter().flat_map(|section| section.actions).collect();
        listed.sort_by_key(|action| *action as usize);
        assert_eq!(listed, TABLE.iter().map(|entry| entry.action).collect::<Vec<_>>());
    }

    /// With `UPDATE_DOCS=1`, this test rewrites the page.
    #[test]
    fn the_key_reference_is_the_table() {
        let (keymap, language) = (Keymap::default(), Language::English);
        let row = |action: &Action| {
            let keys: Vec<String> = keymap.keys(*action).iter().map(|key| format!("`{key}`")).collect();
            format!(
                "| {} | {} | `{}` |\n",
                keys.join(" "),
                action.entry().long(language),
                action.entry().name
            )
        };
        let section = |Section { title, actions }: Section| {
            let rows: String = actions.iter().map(row).collect();
            format!("\n### {title}\n\n| Keys | Action | Name |\n|---|---|---|\n{rows}")
        };
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
        let page = std::fs::read_to_string(file).unwrap();
        let wanted = [
            page.split_once(GENERATED_MARKER).unwrap().0,
            GENERATED_MARKER,
            &sections(language, |_| true).into_iter().map(section).collect::<String>(),
        ]
        .concat();
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(file, &wanted).unwrap();
        }
        assert_eq!(std::fs::read_to_string(file).unwrap(), wanted);
    }
}
