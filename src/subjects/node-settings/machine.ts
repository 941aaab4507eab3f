/** The files that one API object writes onto a machine. They all belong together, so nothing needs pairing. */
import { posix } from 'node:path';
import { OVER_LIMIT, type Embedded } from './embedded.js';
import { configName, hostPlan } from './host.js';
import type { Origin, Text } from './origin.js';
import { isCarrierFileName, readTextFile, withRole, type Part } from './parts.js';
import type { Plan } from './plan.js';
import { launcherOf, redactLauncher } from './service.js';

export interface MachineFile {
  readonly path: string;
  /** Undefined if the content lies elsewhere or cannot be read. */
  readonly open: () => Text | undefined;
}

export interface Machine {
  readonly parts: readonly Part[];
  /** The paths of files that look like the kubelet's or a runtime's, and whose content is not seen. */
  readonly unseen: readonly string[];
}

const KUBELET_PATH = /kubelet|kubeadm-flags/i;
const RUNTIME_PATH = /containerd\/.{0,200}\.toml$|crio\.conf|daemon\.json$/;

export function readMachine(files: readonly MachineFile[], embedded: Embedded): Machine {
  const unseen: string[] = [];
  const parts = files.flatMap(({ path, open }) => {
    const isConfig = isCarrierFileName(path) || /\.(?:ya?ml|json)$/i.test(path);
    if (!isConfig && !(KUBELET_PATH.test(path) && posix.extname(path) === '')) return [];
    const text = open();
    if (text) return readTextFile(path, text, embedded);
    if (KUBELET_PATH.test(path) || RUNTIME_PATH.test(path)) unseen.push(path);
    return [];
  });
  const service = launcherOf(withRole(parts, 'unit', 'unit-drop-in', 'environment'));
  return { parts: [...withRole(parts, 'config', 'drop-in', 'patch', 'runtime'), ...service], unseen };
}

/** One plan for each config file that the kubelet may be started with. */
export function machinePlans({ parts, unseen }: Machine, origin: Origin, embedded: Embedded): Plan[] {
  const name = configName(parts);
  const all = withRole(parts, 'config');
  const named = all.filter(({ file }) => posix.basename(file) === name);
  const configs = named.length > 0 ? named : all;
  const others = parts.filter(({ role }) => role !== 'config');
  const hidesSettings = embedded.unchecked !== undefined || unseen.some((path) => KUBELET_PATH.test(path));
  const runtimeFiles = withRole(parts, 'runtime');
  return (configs.length > 0 ? configs.map((config) => [config, ...others]) : [others]).map((group) => {
    const plan = hostPlan(group, origin);
    return {
      ...plan,
      ...(hidesSettings && { fragment: true, defaultDriver: undefined }),
      ...(runtimeFiles.length > 0 && { runtimeFiles }),
      ...(unseen.some((path) => RUNTIME_PATH.test(path)) && { runtimeFiles: [] }),
    };
  });
}

/** Files that say the same about the kubelet and the runtime, and nothing else. An unseen one has no content. */
export function redactMachine({ parts, unseen }: Machine, embedded: Embedded): { path: string; content?: string }[] {
  return [
    ...parts.flatMap((part) => ('redacted' in part ? { path: part.file, content: part.redacted() } : [])),
    ...withRole(parts, 'launcher').map((part) => ({ path: '/kubelet.service', content: redactLauncher(part) })),
    ...unseen.map((path) => ({ path })),
    ...(embedded.unchecked ? [{ path: '/unchecked.yaml', content: OVER_LIMIT }] : []),
  ];
}
