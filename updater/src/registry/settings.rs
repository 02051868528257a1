//! The user's own npm settings: `npm_config_*`, then `~/.npmrc`, then the global file.
//!
//! A project's `.npmrc` is never read, and no relative path starts at the working directory, because
//! a cloned repository must not choose where updates come from.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use acc_platform::files;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::SignedDuration;
use reqwest::Url;

use super::{RegistryError, npmrc};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Lines of `name=value`: the variables that the wrapper's `sh` script could not pass on otherwise.
const CARRIED: &str = "UPDATER_NPM_VARIABLES";

/// It holds secrets, so it has no `Debug`.
pub(crate) struct Settings {
    values: HashMap<String, String>,
    variables: HashMap<String, String>,
}

impl Settings {
    pub(crate) fn load(
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Self, RegistryError> {
        let mut variables: HashMap<_, _> = (environment.into_iter())
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let carried = variables.remove(CARRIED).unwrap_or_default();
        let pairs = carried.lines().filter_map(|line| line.split_once('='));
        for (name, value) in pairs.filter(|(_, value)| !value.is_empty()) {
            variables.entry(name.into()).or_insert_with(|| value.into());
        }
        let mut names: Vec<_> = variables.keys().collect();
        // Lower case sorts last, and so wins, as it does for npm's own scripts.
        names.sort();
        let expand = |name| npmrc::expand(&variables[name], &|name| variables.get(name).cloned());
        let values = names
            .into_iter()
            .filter_map(|name| Some((key_of(name)?, expand(name))))
            .collect();

        let mut settings = Self { values, variables };
        let user = settings.path(settings.get("userconfig").unwrap_or("~/.npmrc"));
        settings.fill_from("userconfig", user)?;
        let in_prefix = || Some(settings.path(settings.get("prefix")?)?.join("etc/npmrc"));
        let global = settings
            .get("globalconfig")
            .map_or_else(in_prefix, |path| settings.path(path));
        settings.fill_from("globalconfig", global)?;
        Ok(settings)
    }

    /// Takes from a file the settings that are not set yet.
    fn fill_from(&mut self, setting: &str, path: Option<PathBuf>) -> Result<(), RegistryError> {
        let Some(bytes) = path.map(|path| read(setting, &path)).transpose()?.flatten() else {
            return Ok(());
        };
        if bytes.contains(&0) {
            return Err(invalid(setting, "the file is not UTF-8 text"));
        }
        let mut found = HashMap::<String, String>::new();
        let text = String::from_utf8_lossy(&bytes);
        for (key, value) in npmrc::parse(&text, &|name| self.variables.get(name).cloned()) {
            match key.strip_suffix("[]") {
                Some(list) => found
                    .entry(list.to_owned())
                    .or_default()
                    .extend([&*value, "\n"]),
                None => drop(found.insert(key, value)),
            }
        }
        for (key, value) in found {
            self.values.entry(key).or_insert(value);
        }
        Ok(())
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        let value = self.values.get(key)?.trim();
        (!matches!(value, "" | "null" | "false")).then_some(value)
    }

    /// An environment variable, in lower or upper case.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name);
        value
            .or_else(|| self.variables.get(&name.to_uppercase()))
            .map(String::as_str)
    }

    /// The contents of the file that a setting names. A missing file is ignored, as npm ignores it.
    pub(super) fn file(
        &self,
        setting: &str,
        path: Option<&str>,
    ) -> Result<Option<Vec<u8>>, RegistryError> {
        let path = path.and_then(|path| self.path(path));
        Ok(path.map(|path| read(setting, &path)).transpose()?.flatten())
    }

    fn path(&self, text: &str) -> Option<PathBuf> {
        let home = PathBuf::from(self.variables.get("HOME").map_or("", String::as_str));
        Some(home.join(text.strip_prefix("~/").unwrap_or(text))).filter(|path| path.is_absolute())
    }

    /// The registry for a package, if the user has chosen one.
    pub(super) fn registry(&self, package: &str) -> Result<Option<Url>, RegistryError> {
        let scoped = package
            .split_once('/')
            .map(|(scope, _)| format!("{scope}:registry"));
        let key = scoped
            .as_deref()
            .filter(|key| self.get(key).is_some())
            .unwrap_or("registry");
        let parse = |text| web_address(text).ok_or_else(|| invalid(key, "it is not a web address"));
        self.get(key).map(parse).transpose()
    }

    pub(super) fn minimum_age(&self) -> Result<Option<SignedDuration>, RegistryError> {
        let key = "min-release-age";
        let parse = |text: &str| {
            let age = text.parse().ok().map(|days: f64| days * 86_400.0);
            age.and_then(|seconds| SignedDuration::try_from_secs_f64(seconds).ok())
                .ok_or_else(|| invalid(key, "it is not a number of days"))
        };
        Ok(self
            .get(key)
            .map(parse)
            .transpose()?
            .filter(SignedDuration::is_positive))
    }

    /// The `Authorization` header that is set for the longest prefix of `url`.
    pub(super) fn authorization(&self, url: &Url) -> Option<String> {
        prefixes(url).find_map(|prefix| {
            let get = |name| self.get(&format!("{prefix}:{name}"));
            let with_password = || {
                let password = BASE64_STANDARD.decode(get("_password")?).ok()?;
                Some(
                    BASE64_STANDARD.encode([get("username")?.as_bytes(), b":", &password].concat()),
                )
            };
            let basic = || get("_auth").map(str::to_owned).or_else(with_password);
            let bearer = get("_authToken").map(|token| format!("Bearer {token}"));
            bearer.or_else(|| Some(format!("Basic {}", basic()?)))
        })
    }

    /// The client certificate and its key that are set for `url`, as one PEM text.
    pub(super) fn identity(&self, url: &Url) -> Result<Option<Vec<u8>>, RegistryError> {
        for prefix in prefixes(url) {
            let file = |name| self.file(name, self.get(&format!("{prefix}:{name}")));
            if let (Some(certificate), Some(key)) = (file("certfile")?, file("keyfile")?) {
                return Ok(Some([certificate, key].join(&b'\n')));
            }
        }
        Ok(None)
    }
}

/// Parses an HTTP or HTTPS address.
pub(crate) fn web_address(text: &str) -> Option<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub(super) fn invalid(name: &str, cause: &str) -> RegistryError {
    RegistryError::Setting {
        name: name.to_owned(),
        cause: cause.to_owned(),
    }
}

/// The setting that an environment variable stands for.
fn key_of(variable: &str) -> Option<String> {
    let (prefix, key) = variable.split_at_checked("npm_config_".len())?;
    if !prefix.eq_ignore_ascii_case("npm_config_") {
        return None;
    } else if key.starts_with("//") {
        return Some(key.to_owned());
    }
    let (first, rest) = key.split_at_checked(1)?;
    Some(format!("{first}{}", rest.replace('_', "-")).to_lowercase())
}

/// `//host/a/b`, `//host/a/`, `//host/a`, `//host/`, `//host`.
fn prefixes(url: &Url) -> impl Iterator<Item = String> {
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let host = format!("//{}{port}", url.host_str().unwrap_or_default());
    let paths = std::iter::successors(Some(url.path()), |path| {
        path.strip_suffix('/')
            .or_else(|| Some(&path[..=path.rfind('/')?]))
    });
    paths.map(move |path| format!("{host}{path}"))
}

fn read(setting: &str, path: &Path) -> Result<Option<Vec<u8>>, RegistryError> {
    let mut bytes = Vec::new();
    let read = fs_err::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    match files::optional(read).map_err(|error| invalid(setting, &error.to_string()))? {
        Some(length) if length as u64 > MAX_FILE_BYTES => Err(invalid(
            setting,
            &format!("`{}` is over 1 MiB", path.display()),
        )),
        found => Ok(found.map(|_| bytes)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(npmrc: &str, variables: &[(&str, &str)]) -> Settings {
        let home = tempfile::tempdir().unwrap();
        fs_err::write(home.path().join(".npmrc"), npmrc).unwrap();
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        Settings::load(variables.chain([("HOME".into(), home.path().into())])).unwrap()
    }

    #[test]
    fn the_environment_beats_the_file_and_a_scope_beats_the_default() {
        let file = "registry=http://file.test\n@a:registry=http://scope.test\nhttps-proxy=file";
        let variables = [
            ("NPM_CONFIG_REGISTRY", "http://variable.test"),
            ("npm_config_https_proxy", ""),
        ];
        let settings = settings(file, &variables);
        let host = |package| settings.registry(package).unwrap().unwrap().to_string();
        assert_eq!(host("@a/tool"), "http://scope.test/");
        assert_eq!(host("@b/tool"), "http://variable.test/");
        assert_eq!(settings.get("https-proxy"), Some("file"));
    }

    #[test]
    fn credentials_go_to_their_own_host_port_and_path() {
        let file = "//a.test/:_authToken=wide\n//a.test/team/:_authToken=${TOKEN}\n\
            //b.test:8443/:username=me\n//b.test:8443/:_password=cHc=\n_authToken=nowhere";
        let variables = [("TOKEN", "narrow"), ("npm_config_//c.test/:_auth", "ready")];
        let settings = settings(file, &variables);
        for (url, expected) in [
            ("https://a.test/team/tool", Some("Bearer narrow")),
            ("https://a.test/teams/tool", Some("Bearer wide")),
            ("https://a.test:8443/tool", None),
            ("https://a.test.evil.test/tool", None),
            ("https://b.test:8443/tool", Some("Basic bWU6cHc=")),
            ("https://b.test/tool", None),
            ("https://c.test/tool", Some("Basic ready")),
        ] {
            let found = settings.authorization(&Url::parse(url).unwrap());
            assert_eq!(found.as_deref(), expected, "{url}");
        }
    }
}
