//! Remembers parsed scripts. Containers often share one, and lint meets each again in every render.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::parse;
use super::syntax::Statement;

/// When the scripts add up to more than this, they are all forgotten.
const MAX_BYTES: usize = 256 * 1024;

#[derive(Default)]
struct Memory {
    scripts: HashMap<String, Option<Arc<Statement>>>,
    bytes: usize,
}

/// None if the script is broken, or uses something that is not followed.
pub fn script(text: &str) -> Option<Arc<Statement>> {
    if let Some(known) = memory().scripts.get(text) {
        return known.clone();
    }
    let parsed = parse::script(text).map(Arc::new);
    let mut memory = memory();
    if memory.bytes > MAX_BYTES {
        *memory = Memory::default();
    }
    memory.bytes += text.len();
    memory.scripts.insert(text.into(), parsed.clone());
    parsed
}

fn memory() -> MutexGuard<'static, Memory> {
    static MEMORY: LazyLock<Mutex<Memory>> = LazyLock::new(Mutex::default);
    MEMORY.lock().unwrap_or_else(PoisonError::into_inner)
}
