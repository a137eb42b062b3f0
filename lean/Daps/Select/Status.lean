module

public meta import Lean.Elab.Command
public meta import Daps.Select.Session
public meta import Daps.Wire.Client

/-! The `#daps_status` command. -/

namespace Daps
open Lean Elab Command Wire

/-- `#daps_status` shows the state of the DAPS server and of the index for this file's imports. -/
elab "#daps_status" : command => liftCoreM do
  let outcome ← ExceptT.run (m := CoreM) do
    forgetImports
    forgetOutage
    Daps.call "status" #[("context", ← openImports), ("patience", .nat (← patience))]
  match outcome with
  | .ok status => logInfo (status.field "summary").asString
  | .error failure => logWarning s!"daps: {failure.explain}."

end Daps
