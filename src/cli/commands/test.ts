import type { State } from '../../state/snapshot.js';
import { loadConfig, type Config } from '../../settings/config.js';
import { InputError } from '../../io/read.js';
import { readState } from '../../sources/state.js';
import { stateOf } from '../../state/snapshot.js';
import type { ClusterFlags } from '../../live/kubeconfig.js';
import { formatPlace } from '../../text/source.js';
import { checkFiles } from '../check-files.js';
import { tell } from '../tell.js';
import { printReport, type ReportFlags } from '../../report/formats/index.js';

export interface TestFlags extends ReportFlags, ClusterFlags {
  readonly config?: string;
  readonly state?: string;
  readonly cluster?: boolean;
  readonly each?: boolean;
  readonly namespace?: string;
  readonly exclude?: readonly string[];
  readonly render?: boolean;
}

async function whatIsThere(flags: TestFlags, config: Config): Promise<{ state: State; namespace: string }> {
  if (flags.cluster) {
    const { readCluster } = await import('../read-cluster.js');
    const { snapshot, namespace } = await readCluster(flags, config);
    return { state: stateOf(snapshot, config.trim), namespace: flags.namespace ?? namespace };
  }
  if ((flags.kubeconfig ?? flags.context) !== undefined)
    throw new InputError('--kubeconfig and --context need --cluster');
  const state = await readState(flags.state, config.trim, config.scope, flags.namespace);
  return { state, namespace: state.namespace };
}

export async function test(given: readonly string[], flags: TestFlags): Promise<number> {
  const paths = given.length > 0 ? given : ['.'];
  if (flags.state === '-' && paths.includes('-'))
    throw new InputError('standard input cannot be both the state and an input');
  const config = await loadConfig(flags.config);
  const { state, namespace } = await whatIsThere(flags, config);
  const options = { namespace, exclude: flags.exclude, render: flags.render, notInput: flags.state };
  const report = await checkFiles(flags.each ? paths.map((path) => [path]) : [paths], state, config, options);
  // When stdout goes to a file or a parser, the log should still say why the exit code is 2.
  if (flags.output !== 'text') {
    for (const { file, line, message } of report.errors) tell(`${formatPlace(file, line)}: ${message}`);
  }
  return printReport(report, flags);
}
