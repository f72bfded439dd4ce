//! Questions that agents write by hand on their cards and in their logs.

use super::{ControlRoom, ENTER, wait_for_commit};
use crate::harness::{TestProject, column, wait_until};

const CARD: &str = "协作/后端-Codex.md";

fn append(team: &TestProject, file: &str, text: &str) {
    team.write(file, &(team.read(file) + text));
}

fn questions(team: &TestProject) -> Vec<String> {
    let items = &team.json(&["inbox"])["items"];
    let texts = column(items, "kind").into_iter().zip(column(items, "text"));
    texts.filter(|(kind, _)| kind == "question").map(|(_, text)| text).collect()
}

#[test]
fn a_question_on_a_card_waits_in_the_inbox_and_its_answer_goes_under_it_and_to_the_agent() {
    let team = TestProject::with_board("team-zh");
    let mut room = ControlRoom::open_with(&team, (120, 36), &[]);
    append(&team, CARD, "- 问题: 用哪个币种？\n- 2026-03-02 14:40 先做别的\n");
    room.press("3").shows("Codex · waiting");
    assert_eq!(questions(&team), ["Codex asks: 用哪个币种？"]);
    room.press("0").shows("Codex 用哪个币种？");
    room.press(ENTER).shows("Answer Codex");
    room.press("人民币").press(ENTER).stops_showing("Codex 用哪个币种？");
    wait_until("the answer is committed", || team.subjects()[0] == "Answer Codex");
    let card = team.read(CARD);
    assert!(
        card.contains("币种？\n  - 回答（PM，")
            && card.ends_with("）：人民币\n- 2026-03-02 14:40 先做别的\n"),
        "{card}"
    );
    assert_eq!((team.changed_lines("HEAD").len(), team.alerts()), (1, Vec::new()));
    room.press("3").shows("的答复：人民币");
    room.press("u").shows("Codex · waiting").stops_showing("的答复：人民币");
}

#[test]
fn one_key_answers_with_an_option_and_a_hand_settles_the_other_questions() {
    let team = TestProject::with_board("team-zh");
    append(&team, CARD, "\n## 需要 PM 决定\n\n- 币种\n  - 选项: 欧元\n  - 选项: 美元\n- 配色\n- 字体\n");
    team.commit_all("Ask");
    let mut room = ControlRoom::open(&team);
    room.press("0").shows("7 美元");
    room.press("7");
    wait_for_commit(&team, "Answer Codex");
    assert_eq!(team.changed_lines("HEAD").len(), 1);
    team.edit(CARD, "- 配色\n- 字体\n", "- 配色\n  - 答复: 蓝色\n");
    room.stops_showing("asks");
    assert!(questions(&team).is_empty());
}

#[test]
fn a_question_in_a_log_of_its_own_is_announced_and_answered_by_the_roles_name() {
    let team = TestProject::with_board("factory-zh");
    let log =
        team.git(&["-c", "core.quotepath=off", "ls-files", "*log/*.md"]).lines().next().unwrap().to_owned();
    let role = log.rsplit('/').next().unwrap().trim_end_matches(".md");
    team.commit_file(
        "helmroom.yaml",
        "notify: echo \"$HELMROOM_KIND $HELMROOM_TEXT\" >> ../heard\n",
        "Notify",
    );
    team.pm(&["trust"]);
    let room = ControlRoom::open(&team);
    append(&team, &log, "- 2026-03-02 14:30 请问 PM：要支持退款吗？\n");
    let heard = || std::fs::read_to_string(team.path("../heard")).unwrap_or_default();
    wait_until("the PM is notified", || heard().contains(&format!("question {role} asks: 要支持退款吗？")));
    drop(room);
    team.run_as(role, &["answer", role, "-m", "要"]).complains("PM");
    team.pm(&["answer", role, "-m", "不要\nSTOP_NOW: 是"]);
    assert!(team.read(&log).ends_with("：不要 STOP_NOW: 是\n") && questions(&team).is_empty());
}
