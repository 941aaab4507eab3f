/**
 * Runs the steps of action.yml as GitHub's runner does: github/docs, metadata-syntax.md. Of the expression language it
 * knows only the names of values, which is all that the action uses.
 */
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { ROOT, run } from './process.js';

export const ACTION = load(readFileSync(path.join(ROOT, 'action.yml'), 'utf8'));

const filledIn = (text, contexts) =>
  text.replace(/\$\{\{(.*?)\}\}/g, (_, expression) => {
    if (!/^ (inputs|github)(\.[\w-]+)+ $/.test(expression)) throw new Error(`cannot evaluate${expression}`);
    const names = expression.trim().split('.');
    return names.reduce((value, name) => value?.[name], contexts) ?? '';
  });

export function runStep(step, { workspace, inputs = {}, event = {}, env = {} }) {
  const defaults = Object.fromEntries(Object.entries(ACTION.inputs).map(([name, input]) => [name, input.default]));
  const contexts = { inputs: { ...defaults, ...inputs }, github: { event } };
  const own = Object.entries(step.env ?? {}).map(([name, value]) => [name, filledIn(value, contexts)]);
  return run('bash', ['--noprofile', '--norc', '-eo', 'pipefail', '-c', filledIn(step.run, contexts)], {
    cwd: path.resolve(workspace, filledIn(step['working-directory'] ?? '.', contexts)),
    env: { ...env, ...Object.fromEntries(own) },
  });
}
