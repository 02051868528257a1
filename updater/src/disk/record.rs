//! The format of the updater's JSON files.

pub(crate) const FORMAT: acc_platform::record::Format = acc_platform::record::Format::new(1);
