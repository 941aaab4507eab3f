import { judgeSet } from '../engine/judge-set.js';
import type { State } from '../state/snapshot.js';
import type { Config } from '../settings/config.js';
import { readInputs, type Input, type Inputs, type ReadOptions } from '../sources/inputs.js';
import type { Source } from '../text/source.js';
import { buildReport, type Judged, type Report } from '../report/report.js';

function judge(inputs: readonly Input[], state: State, { policies, settings }: Config, now: Date): Judged[] {
  const bySource = new Map<Source | undefined, Input>(inputs.map((input) => [input.source, input]));
  return judgeSet(inputs, state, { policies, settings, now }).map(({ entry, verdict }) => ({
    object: entry.object,
    file: entry.source.file,
    verdict,
    placeOf({ source, path, innerLine }) {
      const input = bySource.get(source) ?? entry;
      return { object: input.object, file: input.source.file, ...input.locate(path, innerLine) };
    },
  }));
}

/** Judges each set of paths on its own against the state. A set with nothing to check is an error, never a pass. */
export async function checkFiles(
  sets: readonly (readonly string[])[],
  state: State,
  config: Config,
  options: Omit<ReadOptions, 'scope'>,
): Promise<Report> {
  const now = new Date();
  const read: Inputs[] = [];
  for (const paths of sets) {
    const set = await readInputs(paths, { ...options, scope: config.scope });
    const isEmpty = set.inputs.length === 0 && set.errors.length === 0;
    const nothing = { file: paths.join(', '), message: 'nothing to check: found no manifest and no kubelet settings' };
    read.push(isEmpty ? { ...set, errors: [nothing] } : set);
  }
  const totals = {
    checked: read.reduce((sum, { inputs }) => sum + inputs.length, 0),
    skipped: read.flatMap(({ skipped }) => skipped),
    errors: read.flatMap(({ errors }) => errors),
  };
  return buildReport(
    read.map(({ inputs }) => judge(inputs, state, config, now)),
    totals,
    config,
    now,
  );
}
