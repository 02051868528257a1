//! Checks that any `.npmrc` yields settings of a bounded size, and that only a `[section]` can hide the
//! lines after it.
#![no_main]

#[path = "../../../updater/src/registry/npmrc.rs"]
mod npmrc;

libfuzzer_sys::fuzz_target!(|start: &str| {
    let text = format!("{start}\nlast=${{SET}}");
    let variable = |name: &str| (name == "SET").then(|| "${SET}".repeat(2));
    let settings = npmrc::parse(&text, &variable);
    let sizes = settings.iter().map(|(key, value)| key.len() + value.len());
    assert!(sizes.sum::<usize>() <= 4 * text.len());
    if !start.contains('[') {
        assert_eq!(settings.last().unwrap().1, "${SET}${SET}");
    }
});
