//! The table in `docs/capabilities.md` is generated from the certification files.
//! `ACC_TEST_REWRITE=1 cargo test -p acc-adapters table` writes it again.

use std::path::Path;

use acc_adapters::{ALL, Capability, Profile};
use fs_err as fs;
use serde_json::{Value, json};

const BEGIN: &str = "<!-- generated from the certification files -->\n";
const END: &str = "<!-- end of the generated part -->";

#[test]
fn the_documented_table_is_the_certified_one() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/capabilities.md");
    let page = fs::read_to_string(&path).unwrap();
    let (head, rest) = page.split_once(BEGIN).unwrap();
    let expected = format!(
        "{head}{BEGIN}\n{}\n{END}{}",
        table(),
        rest.split_once(END).unwrap().1
    );
    if std::env::var_os("ACC_TEST_REWRITE").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert!(
        page == expected,
        "run `ACC_TEST_REWRITE=1 cargo test -p acc-adapters table`"
    );
}

fn table() -> String {
    let row = |first: &str, cell: &dyn Fn(&Profile) -> String| {
        let cells: Vec<_> = ALL.iter().map(|adapter| cell(adapter.profile())).collect();
        format!("| {first} | {} |\n", cells.join(" | "))
    };
    let mut rows = vec![
        row("Capability", &|profile| profile.name.to_owned()),
        row("---", &|_| "---".to_owned()),
        row("Run on", &|profile| {
            list(profile, "platform", |_| true).unwrap_or("never run".to_owned())
        }),
    ];
    for capability in Capability::ALL {
        let name = json!(capability);
        let name = name.as_str().unwrap();
        rows.push(row(&format!("`{name}`"), &|profile| {
            let versions = |result| {
                list(profile, "version", |run| {
                    run["capabilities"][name]["result"] == result
                })
            };
            match (versions("pass"), versions("fail")) {
                (Some(passed), Some(failed)) => format!("{passed}; fails in {failed}"),
                (Some(passed), None) => passed,
                (None, Some(failed)) => format!("fails in {failed}"),
                (None, None) if profile.implements.contains(&capability) => "unverified".to_owned(),
                (None, None) => "no".to_owned(),
            }
        }));
    }
    rows.concat()
}

/// One field of the runs that `is_listed` accepts, each value once.
fn list(profile: &Profile, field: &str, is_listed: impl Fn(&Value) -> bool) -> Option<String> {
    let file: Value = serde_json::from_str(profile.certification).unwrap();
    let runs = file["runs"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|run| is_listed(run));
    let mut values: Vec<_> = runs.map(|run| run[field].as_str().unwrap()).collect();
    values.sort_by_key(|value| (value.parse::<semver::Version>().ok(), *value));
    values.dedup();
    (!values.is_empty()).then(|| values.join(", "))
}
