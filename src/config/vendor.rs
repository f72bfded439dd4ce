//! The table of the agent programs that a role's `agent` can name.

use serde::{Deserialize, Serialize};

/// Passes the table to the macro `$consumer`. A row has a variant of [`Vendor`], the name that `agent`
/// takes, and other spellings of it. The name is also that of the program's file in
/// `runtime/agent/vendors`, which holds all else that is known of it.
///
/// The table is a macro so that the runtime can expand it too, and this layer imports nothing from there.
macro_rules! with_vendors {
    ($consumer:ident) => {
        $consumer! {
            Claude: claude ["claude-code"],
            Codex: codex [],
            Qwen: qwen ["qwen-code"],
            Gemini: gemini [],
            OpenCode: opencode [],
        }
    };
}
pub(crate) use with_vendors;

macro_rules! define_vendor {
    ($($variant:ident: $name:ident [$($alias:tt),*],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(rename_all = "lowercase")]
        pub enum Vendor {
            $($(#[serde(alias = $alias)])* $variant,)*
        }

        impl Vendor {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            #[cfg(test)]
            pub(super) const ALIASES: &[&str] = &[$($($alias,)*)*];

            /// Returns the name that `agent` takes.
            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($name),)*
                }
            }
        }
    };
}
with_vendors!(define_vendor);
