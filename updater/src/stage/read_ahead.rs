//! Runs a reader on a thread of its own, so that downloading, inflating and writing overlap.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;

const BUFFERS: usize = 4;
const BUFFER_BYTES: usize = 256 << 10;

/// Yields the bytes that the thread has read. A few buffers are reused, which bounds the memory.
pub(super) struct ReadAhead {
    filled: Receiver<io::Result<(Vec<u8>, usize)>>,
    emptied: Sender<Vec<u8>>,
    buffer: Vec<u8>,
    position: usize,
    end: usize,
}

impl ReadAhead {
    /// Starts the thread. It ends when `reader` is exhausted or the returned value is dropped.
    pub(super) fn spawn<'scope>(
        scope: &'scope Scope<'scope, '_>,
        mut reader: impl Read + Send + 'scope,
    ) -> Self {
        let (send_filled, filled) = mpsc::channel();
        let (emptied, receive_emptied) = mpsc::channel();
        scope.spawn(move || {
            let fresh = std::iter::repeat_with(|| vec![0; BUFFER_BYTES]).take(BUFFERS - 1);
            for mut buffer in fresh.chain(receive_emptied) {
                let read = reader.read(&mut buffer);
                let is_last = !matches!(read, Ok(1..));
                if send_filled.send(read.map(|end| (buffer, end))).is_err() || is_last {
                    break;
                }
            }
        });
        Self {
            filled,
            emptied,
            buffer: vec![0; BUFFER_BYTES],
            position: 0,
            end: 0,
        }
    }
}

impl BufRead for ReadAhead {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position == self.end
            && let Ok(next) = self.filled.recv()
        {
            let (buffer, end) = next?;
            (self.position, self.end) = (0, end);
            let used = std::mem::replace(&mut self.buffer, buffer);
            // This fails only if the thread has finished, and then it needs no more buffers.
            drop(self.emptied.send(used));
        }
        Ok(&self.buffer[self.position..self.end])
    }

    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
