//! `screenshots`.

use serde_json::Value;

use super::{REAL_BROWSER, SERVE, commit_to_task, painted_site, site};
use crate::harness::{TestProject, write_program};

fn gather(site: &TestProject, variables: &[(&str, &str)]) -> Value {
    site.run_with(variables, &["--as", "pm", "--json", "evidence", "T1"]).succeeds().json()["evidence"].take()
}

fn colour_of(file: &Value) -> [u8; 3] {
    image::open(file.as_str().unwrap()).unwrap().to_rgb8().get_pixel(640, 400).0
}

#[test]
fn pages_are_pictured_before_and_after_until_a_commit_makes_them_stale_and_clean_removes_them() {
    let site = painted_site("sandbox: {network: off}\n");
    site.run(&["show", "T1"]).prints("no pictures yet");
    let pictures = gather(&site, REAL_BROWSER)["pictures"].take();
    assert_eq!(
        (colour_of(&pictures[0]["before"]), colour_of(&pictures[0]["after"])),
        ([0, 0, 255], [255, 0, 0])
    );
    assert_eq!(pictures[1]["before_error"], "the page answers 404");
    let file = std::path::Path::new(pictures[1]["after"].as_str().unwrap());
    assert!(file.starts_with(site.path(".git/helmroom")));
    assert_eq!(site.git(&["worktree", "list"]).lines().count(), 1);
    site.run(&["show", "T1"]).prints("3 pictures").prints(file.to_str().unwrap());
    site.run(&["report", "T1"]).prints("3 pictures");

    commit_to_task(&site, "cart.html", "a better cart");
    let evidence = site.json(&["show", "T1"])["evidence"].take();
    assert_eq!(
        (&evidence["pictures"], &evidence["no_pictures_because"]),
        (&serde_json::json!([]), &"stale".into())
    );
    site.pm(&["clean"]);
    assert!(file.exists());
    site.pm(&["set", "T1", "cancelled"]);
    site.pm(&["clean", "--dry-run"]).prints("pictures");
    assert!(file.exists());
    site.pm(&["clean"]);
    assert!(!file.exists());
}

#[test]
fn the_supervisor_takes_them_and_the_verifier_can_read_them() {
    let site = site(&format!("{SERVE}screenshots: [/later.txt]\n"));
    let verifier = r#"file=$(grep -o '/[^ ]*1-after[^ ]*png'); helmroom note T1 -m "Saw $(head -c 4 "$file" | tail -c 3)""#;
    commit_to_task(&site, "verifier.sh", verifier);
    site.edit(
        "helmroom.yaml",
        "roles: [{name: web}]",
        "recovery: {max_retries: 0}\nroles: [{name: web}, {name: verifier, command: [sh, verifier.sh]}]",
    );
    site.commit_all("Add a verifier");
    site.run_with(REAL_BROWSER, &["--as", "pm", "run", "--until-idle"]).succeeds();
    site.run(&["show", "T1"]).prints("2 pictures, which show no change").prints("Saw PNG");
}

#[test]
fn a_missing_browser_or_preview_is_named() {
    let site = site(&format!("{SERVE}screenshots: [/]\n"));
    site.run(&["doctor"]).prints("no Chromium or Chrome was found");
    site.run_with(REAL_BROWSER, &["doctor"]).omits("no Chromium");
    assert_eq!(gather(&site, &[])["no_pictures_because"], "error");
    site.run(&["show", "T1"]).prints("no pictures: no Chromium or Chrome was found");
    site.edit("helmroom.yaml", SERVE, "");
    site.run(&["doctor"]).prints("`screenshots` needs a `preview`");
    site.edit("helmroom.yaml", "[/]", "['https://shop.example/']");
    site.run(&["list"]).exits(1).complains("is not a page of the preview");
}

#[test]
fn only_a_plain_png_of_a_bounded_size_leaves_the_sandbox() {
    let site = site(&format!("{SERVE}screenshots: [/?link, /?pipe, /?huge, /?text]\n"));
    let hidden = site.home.join("private.png");
    image::RgbImage::new(1, 1).save(&hidden).unwrap();
    let browser = format!(
        "#!/bin/sh\nfor page; do :; done\ncase $page in\n*link) ln -s {} page.png ;;\n*pipe) mkfifo page.png ;;\n\
         *huge) printf '\\211PNG\\r\\n\\032\\n' > page.png; truncate -s 1G page.png ;;\n*) echo text > page.png ;;\nesac\necho done",
        hidden.display()
    );
    write_program(&site.path("browser"), &browser);
    let evidence = gather(&site, &[("HELMROOM_CHROMIUM", site.path("browser").to_str().unwrap())]);
    assert_eq!(
        crate::harness::column(&evidence["pictures"], "after_error"),
        ["Chromium left no picture: done"; 4]
    );
    site.run(&["show", "T1"]).prints("no picture of /?link");
}
