//! Works out which forge hosts a remote, and what it calls the repository.

use ureq::http::Uri;

use super::http::encoded;
use crate::config::ForgeKind;
use crate::error::{Error, Result};
use crate::phrase::phrase;

/// A host with one of these in its name runs a forge of another kind.
const OTHER_FORGES: [&str; 4] = ["gitlab", "bitbucket", "dev.azure.com", "visualstudio.com"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepositoryAddress {
    pub kind: ForgeKind,
    /// The forge's front page, without a login or a final slash, such as `https://example.com/git`.
    pub site: String,
    pub owner: String,
    pub name: String,
}

impl RepositoryAddress {
    /// Reads a remote's address. A `kind` or a `site` that is given is taken in place of what that suggests.
    pub fn new(remote: &str, kind: Option<ForgeKind>, site: Option<&str>) -> Result<Self> {
        let remote = Location::parse(remote);
        let [folders @ .., owner, name] = &remote.path[..] else { return Err(no_forge()) };
        let name = name.strip_suffix(".git").unwrap_or(name);
        let site = match site.map(Location::parse) {
            Some(given) if given.is_web() => {
                let ends = [&[*owner, name][..], &["api", "v1"], &["api", "v3"]];
                given.site(ends.iter().find_map(|end| given.path.strip_suffix(*end)).unwrap_or(&given.path))
            }
            None if remote.is_web() => remote.site(folders),
            // The port and the folders of an SSH address say nothing of the web server's.
            None if remote.has_real_host() => format!("https://{}", remote.host().to_lowercase()),
            _ => return Err(no_forge()),
        };
        let site = match site.as_str() {
            "https://ssh.github.com"
            | "https://www.github.com"
            | "https://api.github.com"
            | "http://github.com" => "https://github.com".to_owned(),
            _ => site,
        };
        site.parse::<Uri>().map_err(|error| no_forge().caused_by(error))?;
        let kind = kind.map_or_else(|| kind_of(Location::parse(&site).host()), Ok)?;
        Ok(Self { kind, site, owner: (*owner).to_owned(), name: name.to_owned() })
    }

    /// Returns the site's scheme, and its host with the port.
    pub fn origin(&self) -> (&str, &str) {
        let site = Location::parse(&self.site);
        (site.scheme, site.authority)
    }

    /// Returns the path under which both APIs have the repository.
    pub fn api_path(&self) -> String {
        format!("repos/{}/{}", encoded(&self.owner), encoded(&self.name))
    }

    /// Returns the number of the issue at `url`, if it is one of this repository's. The host is not compared,
    /// since a forge may have several names.
    pub fn issue_number(&self, url: &str) -> Option<u64> {
        let [.., owner, name, "issues", number] = Location::parse(url).path[..] else { return None };
        let is_ours = owner.eq_ignore_ascii_case(&self.owner) && name.eq_ignore_ascii_case(&self.name);
        number.parse().ok().filter(|_| is_ours)
    }
}

fn kind_of(host: &str) -> Result<ForgeKind> {
    if host.contains("github") || host.ends_with(".ghe.com") {
        Ok(ForgeKind::Github)
    } else if OTHER_FORGES.iter().any(|other| host.contains(other)) {
        Err(Error::usage(phrase!(
            "helmroom works with GitHub, Gitea and Forgejo, and {host} seems to be none of them",
            "helmroom 支持 GitHub、Gitea 和 Forgejo，而 {host} 似乎都不是"
        ))
        .hint(phrase!("If it is one, set `forge.kind`.", "如果它是其中之一，请设置 `forge.kind`。")))
    } else {
        Ok(ForgeKind::Gitea)
    }
}

/// The message leaves the address out, since it may hold a password.
fn no_forge() -> Error {
    Error::usage(phrase!(
        "the remote's address names no repository on a forge",
        "远程仓库的地址没有指向代码托管平台上的仓库"
    ))
    .hint(phrase!(
        "It has to end in OWNER/NAME. If it does, set `forge.url`, as in `https://git.example.com`.",
        "该地址须以 OWNER/NAME 结尾。若已如此，请设置 `forge.url`，例如 `https://git.example.com`。"
    ))
}

/// An address in any of the forms that git takes.
struct Location<'a> {
    scheme: &'a str,
    /// The host and the port, without a login. It is empty for a folder on this machine.
    authority: &'a str,
    path: Vec<&'a str>,
}

impl<'a> Location<'a> {
    fn parse(address: &'a str) -> Self {
        let address = address.trim();
        let (scheme, authority, path) = if let Some((scheme, rest)) = address.split_once("://") {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            (scheme, authority, path)
        } else {
            let after_brackets = address.find("]:").unwrap_or(0);
            match address[after_brackets..].find(':').map(|colon| address.split_at(after_brackets + colon)) {
                Some((authority, path)) if !authority.contains('/') => ("ssh", authority, &path[1..]),
                _ => ("file", "", address),
            }
        };
        let authority = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
        Self { scheme, authority, path: path.split('/').filter(|part| !part.is_empty()).collect() }
    }

    fn is_web(&self) -> bool {
        matches!(self.scheme, "http" | "https") && !self.authority.is_empty()
    }

    fn host(&self) -> &'a str {
        self.authority
            .rsplit_once(':')
            .filter(|(_, port)| !port.ends_with(']'))
            .map_or(self.authority, |(host, _)| host)
    }

    /// A name such as `work` or `github.com-work` is an alias of SSH's or git's, and must not get the token.
    fn has_real_host(&self) -> bool {
        let host = self.host();
        host.starts_with('[')
            || host.rsplit_once('.').is_some_and(|(_, last)| last.chars().all(char::is_alphanumeric))
    }

    fn site(&self, folders: &[&str]) -> String {
        let usual_port = if self.scheme == "https" { ":443" } else { ":80" };
        let authority = self.authority.strip_suffix(usual_port).unwrap_or(self.authority).to_lowercase();
        folders
            .iter()
            .fold(format!("{}://{authority}", self.scheme), |site, folder| format!("{site}/{folder}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forge_is_read_from_each_form_of_a_remotes_address() {
        let (github, gitea) = (ForgeKind::Github, ForgeKind::Gitea);
        for (remote, kind, site) in [
            ("https://github.com/shop/web.git", github, "https://github.com"),
            ("git@github.com:shop/web", github, "https://github.com"),
            ("ssh://git@ssh.github.com:443/shop/web.git", github, "https://github.com"),
            ("https://GitHub.example.com:443/shop/web/", github, "https://github.example.com"),
            ("firm@firm.ghe.com:shop/web.git", github, "https://firm.ghe.com"),
            (
                "https://me:p@ss@example.com:8443/tools/git/shop/web.git",
                gitea,
                "https://example.com:8443/tools/git",
            ),
            ("ssh://git@example.com:2222/shop/web.git", gitea, "https://example.com"),
            ("example.com:/srv/git/shop/web.git", gitea, "https://example.com"),
            ("git@[::1]:shop/web.git", gitea, "https://[::1]"),
            ("http://[::1]:3000/shop/web.git", gitea, "http://[::1]:3000"),
        ] {
            let expected =
                RepositoryAddress { kind, site: site.into(), owner: "shop".into(), name: "web".into() };
            assert_eq!(RepositoryAddress::new(remote, None, None), Ok(expected), "{remote}");
        }
    }

    #[test]
    fn settings_win_over_the_remotes_address() {
        for site in
            ["https://code.test/git/", "https://code.test/git/api/v3", "https://code.test/git/shop/web"]
        {
            let address =
                RepositoryAddress::new("/srv/shop/web.git", Some(ForgeKind::Github), Some(site)).unwrap();
            assert_eq!((address.kind, address.site.as_str()), (ForgeKind::Github, "https://code.test/git"));
        }
    }

    #[test]
    fn an_address_without_a_known_forge_is_refused_and_not_quoted() {
        for remote in [
            "/srv/shop/web.git",
            "../a:b/web",
            "work:shop/web",
            "git@github.com-work:shop/web",
            "https://me:word@host/web",
            "git@gitlab.com:shop/web",
        ] {
            assert!(!RepositoryAddress::new(remote, None, None).unwrap_err().to_string().contains("word"));
        }
    }

    #[test]
    fn only_this_repositorys_issues_have_a_number() {
        let address = RepositoryAddress::new("git@code.test:shop/web.git", None, None).unwrap();
        assert_eq!(address.issue_number("https://code.test/Shop/web/issues/12"), Some(12));
        assert_eq!(address.issue_number("https://code.test/shop/api/issues/12"), None);
        assert_eq!(address.issue_number("https://code.test/shop/web/pulls/12"), None);
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("address.rs"), |text| {
            if let Ok(address) = RepositoryAddress::new(text, Some(ForgeKind::Gitea), None) {
                address.origin();
                address.api_path();
                address.issue_number(text);
            }
        });
    }
}
