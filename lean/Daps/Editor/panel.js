// The infoview panel of `daps_select`. Every text goes in as a React child, and so stays text.
import { createElement as h, useContext } from 'react'
import { EditorContext, InteractiveCode, mapRpcError, useAsync, useRpcSession } from '@leanprover/infoview'

const accent = 'var(--vscode-textLink-foreground)'
const muted = { color: 'var(--vscode-descriptionForeground)' }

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

function Button({ label, effect, edit }) {
  const editor = useContext(EditorContext)
  const onClick = () => editor.api.applyEdit(edit)
  const link = { className: 'link pointer dim font-code', style: { color: accent }, title: 'Insert', onClick }
  return h('div', null, h('a', link, label), h('span', { style: muted }, `  ${effect}`))
}

function Premise({ rank, row, code, buttons }) {
  const style = { display: 'grid', gridTemplateColumns: '1.5em 2.5em minmax(0, 1fr)', gap: '0.6em', margin: '0.6em 0' }
  return h('div', { style },
    h('div', { style: { ...muted, textAlign: 'right' } }, rank),
    h(Confidence, row),
    h('div', null,
      h('div', { className: 'font-code pre-wrap' }, ...code),
      row.why && h('div', { style: muted }, row.why.replaceAll('`', '')),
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
  const elsewhere = unimported.map(row =>
    h(Premise, { row, code: [h('b', null, row.name), '\n', row.statement], buttons: [row.button] }))
  const premises = (rows.value ?? []).map((row, index) => {
    const code = [h('b', null, h(InteractiveCode, { fmt: row.name })), ' : ', h(InteractiveCode, { fmt: row.statement })]
    return h(Premise, { rank: index + 1, row, code, buttons: steps[index] ?? [] })
  })
  return h('div', null,
    elsewhere.length > 0 && h(Section, { title: 'Not imported' }, ...elsewhere),
    h(Section, { title: 'Premises' }, ...premises))
}
