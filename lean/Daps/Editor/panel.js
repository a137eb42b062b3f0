// The infoview panel of `daps_select`. Every text goes in as a React child, and so stays text.
import { createElement as h, useContext } from 'react'
import { EditorContext, InteractiveCode, mapRpcError, useAsync, useRpcSession } from '@leanprover/infoview'

const accent = 'var(--vscode-textLink-foreground)'
const muted = { opacity: 0.7 }
const bold = { '--vscode-editor-font-weight': 'bold', fontWeight: 'bold' }

function useAnswer(method, selection) {
  const session = useRpcSession()
  return useAsync(() => session.call(`Daps.Editor.${method}`, { selection }), [session, selection])
}

function Confidence({ score, confidence }) {
  const track = { height: 3, background: 'var(--vscode-editorWidget-border, #8884)' }
  const bar = { height: 3, width: `${100 * score}%`, background: accent }
  return h('div', { title: 'The probability that the proof uses it', style: { textAlign: 'right' } },
    confidence, h('div', { style: track }, h('div', { style: bar })))
}

function Note({ text }) {
  return text ? h('span', { style: { ...muted, marginLeft: '0.8em' } }, text.replaceAll('`', '')) : null
}

function Button({ label, effect, edit }) {
  const editor = useContext(EditorContext)
  const onClick = () => editor.api.applyEdit(edit)
  const link = { className: 'link pointer dim font-code', style: { color: accent }, title: 'Insert', onClick }
  return h('div', null, h('a', link, label), h(Note, { text: effect }))
}

function Premise({ rank, row, name, statement, buttons }) {
  const style = { display: 'grid', gridTemplateColumns: '1.5em 2.5em minmax(0, 1fr)', gap: '0.6em', margin: '0.6em 0' }
  return h('div', { style },
    h('div', { style: { ...muted, textAlign: 'right' } }, rank),
    h(Confidence, row),
    h('div', null,
      h('div', null, h('span', { className: 'font-code', style: bold }, name), h(Note, { text: row.why })),
      h('div', { className: 'font-code pre-wrap' }, statement),
      ...buttons.map(button => h(Button, button))))
}

function Section({ title, children }) {
  return h('details', { open: true }, h('summary', { className: 'mv2 pointer' }, title), children)
}

export default function Panel({ selection }) {
  const rows = useAnswer('panelRows', selection)
  const steps = useAnswer('panelSteps', selection).value ?? []
  const unimported = useAnswer('panelUnimported', selection).value ?? []
  if (rows.state === 'rejected') return h('p', { style: muted }, `DAPS: ${mapRpcError(rows.error).message}`)
  const elsewhere = unimported.map(row => h(Premise, { ...row, row, buttons: [row.button] }))
  const premises = (rows.value ?? []).map((row, index) => {
    const [name, statement] = [row.name, row.statement].map(fmt => h(InteractiveCode, { fmt }))
    return h(Premise, { rank: index + 1, row, name, statement, buttons: steps[index] ?? [] })
  })
  return h('div', null,
    elsewhere.length > 0 && h(Section, { title: 'Not imported' }, ...elsewhere),
    h(Section, { title: 'Premises' }, ...premises))
}
