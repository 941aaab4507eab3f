import { buildReport, type JudgedSet, type Report } from '../report/report.js';
import type { Config } from '../settings/config.js';
import type { Input, Inputs, ReadOptions } from '../sources/input.js';
import { readInputs } from '../sources/inputs.js';
import type { State } from '../state/snapshot.js';
import { judgeCluster } from './judge-cluster.js';

/** Paths that are judged together, and apart from any others. */
export interface Target extends Omit<ReadOptions, 'scope'> {
  readonly paths: readonly string[];
  readonly state: State;
  /** Of a cluster in the settings. */
  readonly name?: string;
  /** Leaves out what the paths deploy to any other cluster. */
  readonly destination?: string | undefined;
}

function byCluster({ inputs }: Inputs, { destination }: Target): Map<string | undefined, Input[]> {
  const clusters = new Map<string | undefined, Input[]>();
  for (const input of inputs) {
    if (destination !== undefined && destination !== (input.cluster ?? 'in-cluster')) continue;
    const members = clusters.get(input.cluster) ?? [];
    members.push(input);
    clusters.set(input.cluster, members);
  }
  return clusters;
}

/** A target with nothing to check is an error, never a pass. */
export async function checkFiles(targets: readonly Target[], config: Config): Promise<Report> {
  const now = new Date();
  const sets: JudgedSet[] = [];
  const read: Pick<Inputs, 'inputs' | 'skipped' | 'errors'>[] = [];
  for (const target of targets) {
    const found = await readInputs(target.paths, {
      ...target,
      scope: config.scope,
      gitSources: config.layout.gitSources,
    });
    const clusters = byCluster(found, target);
    for (const [cluster, inputs] of clusters) {
      const releases = found.releases.filter((release) => release.cluster === cluster);
      const names = [target.name ?? [], clusters.size > 1 ? (cluster ?? []) : []].flat();
      const judged = await judgeCluster(inputs, releases, target.state, config, now);
      sets.push({ judged, cluster: names.length > 0 ? names.join(': ') : undefined });
    }
    const file = target.name ?? target.paths.join(', ');
    const nothing = { file, message: 'nothing to check: found no manifest and no kubelet settings' };
    const errors = clusters.size === 0 && found.errors.length === 0 ? [nothing] : found.errors;
    read.push({ inputs: [...clusters.values()].flat(), skipped: found.skipped, errors });
  }
  const totals = {
    checked: read.reduce((sum, { inputs }) => sum + inputs.length, 0),
    skipped: read.flatMap(({ skipped }) => skipped),
    errors: read.flatMap(({ errors }) => errors),
  };
  return buildReport(sets, totals, config, now);
}
