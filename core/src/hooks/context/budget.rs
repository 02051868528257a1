//! Counts the bytes that are left for a context.

/// Holds the number of bytes that are left. A line costs its length and one more for its line break.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn new(bytes: usize) -> Self {
        // One byte is added, because the last line is charged for a line break that it does not get.
        Self(bytes + 1)
    }

    /// Subtracts the cost of `line` if it fits, and returns whether it did.
    pub(super) fn spend(&mut self, line: &str) -> bool {
        let cost = line.len() + 1;
        if cost > self.0 {
            return false;
        }
        self.0 -= cost;
        true
    }

    pub(super) fn keep_if_fits(&mut self, line: Option<String>) -> Option<String> {
        line.filter(|line| self.spend(line))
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
