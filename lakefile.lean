import Lake
open Lake DSL

package daps where
  description := "Dependency-aware premise selection"
  leanOptions := #[⟨`autoImplicit, false⟩]

/-- Declared so that a change to it rebuilds the module that includes it. -/
input_file panelScript where
  path := "lean/Daps/Editor/panel.js"
  text := true

/-- What `import Daps` brings: the tactics, the selector, the editor's help and the client. -/
@[default_target]
lean_lib Daps where
  srcDir := "lean"
  needs := #[panelScript]

/-- Programs that the server compiles with each project's toolchain. Users do not build them. -/
lean_lib DapsTools where
  srcDir := "lean"
  globs := #[.submodules `DapsTools]
