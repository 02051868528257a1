//! The `dist.integrity` of a package: a Subresource Integrity list over the compressed tarball.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::{Algorithm, Context, SHA256, SHA384, SHA512};

/// The listed digests of the strongest algorithm, and that algorithm at work.
pub(super) struct Integrity {
    listed: Vec<Vec<u8>>,
    hash: Context,
}

impl Integrity {
    /// `None` if the list has no well-formed digest of SHA-256 or better. Weaker entries are never
    /// a fallback, and unknown ones are skipped.
    pub(super) fn parse(list: &str) -> Option<Self> {
        let of = |(name, algorithm): (&str, &'static Algorithm)| {
            let listed: Vec<_> = (list.split_whitespace())
                .filter_map(|entry| entry.strip_prefix(name)?.split('?').next())
                .filter_map(|digest| BASE64_STANDARD.decode(digest).ok())
                .filter(|digest| digest.len() == algorithm.output_len())
                .collect();
            let hash = Context::new(algorithm);
            (!listed.is_empty()).then_some(Self { listed, hash })
        };
        let strongest_first = [
            ("sha512-", &SHA512),
            ("sha384-", &SHA384),
            ("sha256-", &SHA256),
        ];
        strongest_first.into_iter().find_map(of)
    }

    pub(super) fn update(&mut self, bytes: &[u8]) {
        self.hash.update(bytes);
    }

    pub(super) fn matches(&self) -> bool {
        let found = self.hash.clone().finish();
        self.listed.iter().any(|digest| digest == found.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_strongest_well_formed_algorithm_counts() {
        let entry = |name, algorithm, bytes: &[u8]| {
            format!(
                "{name}-{}",
                BASE64_STANDARD.encode(ring::digest::digest(algorithm, bytes))
            )
        };
        let (right, wrong) = (
            entry("sha512", &SHA512, b"a"),
            entry("sha512", &SHA512, b"b"),
        );
        let weaker = entry("sha256", &SHA256, b"a");
        for (list, expected) in [
            (right.clone(), Some(true)),
            (weaker.clone(), Some(true)),
            (entry("sha384", &SHA384, b"a"), Some(true)),
            (format!("{right}?option"), Some(true)),
            (format!("future-AAAA\t{wrong}\n{right}"), Some(true)),
            (format!("{weaker} {wrong}"), Some(false)),
            ("sha1-hvfkN/qlp/zhXR3cuerq6jd2Z7g=".to_owned(), None),
            ("xxh3-AAAAAAAAAAAAAAAAAAAAAA==".to_owned(), None),
            ("sha512-!!! sha512-AAAA sha512-".to_owned(), None),
            (" ".to_owned(), None),
        ] {
            let verdict = Integrity::parse(&list).map(|mut integrity| {
                integrity.update(b"a");
                integrity.matches()
            });
            assert_eq!(verdict, expected, "{list}");
        }
    }
}
