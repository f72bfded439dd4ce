//! `serve`.

use super::{exchange, get};
use crate::harness::TestProject;

#[test]
fn only_the_folders_visible_files_are_served_and_only_under_this_machines_name() {
    let project = TestProject::folder();
    for file in ["private.txt", "site/.env", "site/书 架/index.html", "site/app.js"] {
        project.write(file, &format!("text of {file}"));
    }
    std::os::unix::fs::symlink("../private.txt", project.path("site/link")).unwrap();
    let server = project.spawn(&["serve", "site"]);
    let port = server.next_line().rsplit(':').next().unwrap().parse().unwrap();
    assert!(get(port, "/app.js?v=2").contains("Content-Type: text/javascript"));
    assert!(get(port, "/%E4%B9%A6%20%E6%9E%B6").contains("Location: /%E4%B9%A6%20%E6%9E%B6/\r\n"));
    assert!(get(port, "/%E4%B9%A6%20%E6%9E%B6/").ends_with("index.html"));
    let absolute = format!("/{}", project.path("private.txt").display());
    for page in ["/", "/.env", "/link", "/../private.txt", "/%2e%2e%2fprivate.txt", "/%00", &absolute] {
        assert!(get(port, page).starts_with("HTTP/1.1 404"), "{page}");
    }
    assert!(
        exchange(port, "GET /app.js HTTP/1.1\r\nHost: localhost.example\r\n\r\n").starts_with("HTTP/1.1 403")
    );
    assert!(exchange(port, "\0\r\n\r\n").starts_with("HTTP/1.1 400"));
    project.run(&["serve", "--port", &port.to_string()]).exits(1).complains("cannot listen on port");
    project.run(&["serve", "missing"]).exits(1).complains("missing");
}
