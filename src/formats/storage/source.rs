//! A file's content, which the readers take a piece at a time.

use crate::base::file_error::FileError;

pub trait Source {
    fn size(&self) -> Result<u64, FileError>;

    /// Fills the whole buffer, or fails.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FileError>;
}

impl Source for &[u8] {
    fn size(&self) -> Result<u64, FileError> {
        Ok(self.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FileError> {
        let rest = usize::try_from(offset)
            .ok()
            .and_then(|start| self.get(start..));
        let Some(bytes) = rest.and_then(|rest| rest.get(..buffer.len())) else {
            return Err(FileError::Unusable("ends too soon".into()));
        };
        buffer.copy_from_slice(bytes);
        Ok(())
    }
}
