//! A resource has one spelling, and overlapping is mutual.
#![no_main]

use acc_core::Resource;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let resources: Vec<_> = text.lines().take(4).flat_map(Resource::parse).collect();
    for one in &resources {
        assert_eq!(&Resource::parse(one.as_str()).unwrap(), one);
        assert!(one.overlaps(one));
        for other in &resources {
            assert_eq!(one.overlaps(other), other.overlaps(one));
        }
    }
});
