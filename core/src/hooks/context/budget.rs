//! Counts how many bytes of the context budget are left while lines are added.

/// The bytes that are left. A line costs its length and one more for its line break.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn new(bytes: usize) -> Self {
        // The last line needs no line break, although it is charged for one.
        Self(bytes + 1)
    }

    /// Returns whether all of `lines` would fit, and spends nothing.
    pub(super) fn fits<'a>(mut self, lines: impl IntoIterator<Item = &'a String>) -> bool {
        self.spend(lines)
    }

    /// Subtracts the cost of `lines` if all of them fit, and returns whether they did.
    pub(super) fn spend<'a>(&mut self, lines: impl IntoIterator<Item = &'a String>) -> bool {
        let cost: usize = lines.into_iter().map(|line| line.len() + 1).sum();
        if cost > self.0 {
            return false;
        }
        self.0 -= cost;
        true
    }

    /// Returns `line` and subtracts its cost, if there is a line and it fits.
    pub(super) fn keep_if_fits(&mut self, line: Option<String>) -> Option<String> {
        line.filter(|line| self.spend([line]))
    }

    /// Takes out enough for a later line of `length` bytes, or all that is left if that is less.
    /// Returns the amount, which the caller gives back before it adds that line.
    pub(super) fn set_aside(&mut self, length: usize) -> usize {
        let bytes = self.0.min(length + 1);
        self.0 -= bytes;
        bytes
    }

    pub(super) fn give_back(&mut self, bytes: usize) {
        self.0 += bytes;
    }
}
