// Gives dsh the parts of a harness that no patch row can: it expands {{…}} in its own persona
// text, and its rows turn off whole groups of tools.
export const name = 'harness-probe'
export const inject = ['systemPrompt', 'tools']

export function apply(ctx, { prompt, toolsOff, params }) {
  delete process.env.NODE_COMPILE_CACHE // It is for dsh itself, not for the commands that it runs.
  const order = ctx.systemPrompt.getSectionOrder('DEPLOYMENT_PERSONA_SUFFIX') + 1
  ctx.systemPrompt.section({ name, order, text: prompt, interpolate: false })
  ctx.on('agent/request', async (_request, next) => ({ ...(await next()), ...params }))
  if (toolsOff.length) {
    ctx.on('agent/created', ({ agent }) => void agent.ctx.tools.restrict({ deny: toolsOff }))
  }
}
