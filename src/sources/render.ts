/** Runs helm and kustomize. */
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { at } from '../text/value.js';
import { FILE_LIMITS, normalizeText } from '../text/yaml.js';
import { splitYaml } from '../text/yaml-split.js';

export interface Rendered {
  /** The template or kustomization that the text came from. */
  readonly file: string;
  readonly text: string;
}

const TIMEOUT_MS = 120_000;

function run(program: string, args: readonly string[]): string {
  const result = spawnSync(program, args, { encoding: 'utf8', maxBuffer: FILE_LIMITS.characters, timeout: TIMEOUT_MS });
  if (at(result.error, ['code']) === 'ENOENT') throw new Error(`--render needs ${program} on the PATH`);
  if (result.status === 0) return normalizeText(result.stdout);
  throw new Error(
    `${program} ${args[0] ?? ''} failed: ${result.error?.message ?? result.stderr.trim().split('\n', 1).join()}`,
  );
}

export function renderChart(chart: string, namespace: string): Rendered[] {
  return splitYaml(run('helm', ['template', path.resolve(chart), `--namespace=${namespace}`])).map(({ text }) => {
    // helm starts each document with `# Source: <chart name>/templates/<file>`.
    const template = /^# Source: [^/\n]+\/(.+)$/m.exec(text)?.[1];
    return { file: path.posix.join(chart, template ?? 'Chart.yaml'), text };
  });
}

export function renderKustomization(file: string): Rendered[] {
  return [{ file, text: run('kubectl', ['kustomize', path.resolve(path.dirname(file))]) }];
}
