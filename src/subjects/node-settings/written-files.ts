/** The files that one API object writes onto a node. They all belong together, so nothing needs pairing. */
import { posix } from 'node:path';
import type { Embedded } from './embedded.js';
import { configName, describeNode } from './assemble.js';
import type { Origin, Text } from './origin.js';
import { withRole, type NodeFile } from './node-file.js';
import { isCarrierFileName, readTextFile } from './recognise-file.js';
import type { NodeDescription } from './node-description.js';
import { commandOf } from './service.js';

export interface FileToWrite {
  readonly path: string;
  /** Undefined if the content lies elsewhere or cannot be read. */
  readonly open: () => Text | undefined;
}

export interface WrittenFiles {
  readonly nodeFiles: readonly NodeFile[];
  /** The paths of files that look like the kubelet's or a runtime's, and whose content is not seen. */
  readonly unseen: readonly string[];
}

const KUBELET_PATH = /kubelet|kubeadm-flags/i;
const RUNTIME_PATH = /containerd\/.{0,200}\.toml$|crio\.conf|daemon\.json$/;

export function readWrittenFiles(files: readonly FileToWrite[], embedded: Embedded): WrittenFiles {
  const unseen: string[] = [];
  const nodeFiles = files.flatMap(({ path, open }) => {
    const isConfig = isCarrierFileName(path) || /\.(?:ya?ml|json)$/i.test(path);
    if (!isConfig && !(KUBELET_PATH.test(path) && posix.extname(path) === '')) return [];
    const text = open();
    if (text) return readTextFile(path, text, embedded);
    if (KUBELET_PATH.test(path) || RUNTIME_PATH.test(path)) unseen.push(path);
    return [];
  });
  const service = commandOf(withRole(nodeFiles, 'unit', 'unit-drop-in', 'environment'));
  return { nodeFiles: [...withRole(nodeFiles, 'config', 'drop-in', 'patch', 'runtime'), ...service], unseen };
}

/** One description for each config file that the kubelet may be started with. */
export function describeWrittenNodes(
  { nodeFiles, unseen }: WrittenFiles,
  origin: Origin,
  embedded: Embedded,
): NodeDescription[] {
  const name = configName(nodeFiles);
  const all = withRole(nodeFiles, 'config');
  const named = all.filter(({ file }) => posix.basename(file) === name);
  const configs = named.length > 0 ? named : all;
  const others = nodeFiles.filter(({ role }) => role !== 'config');
  const hidesSettings = embedded.unchecked !== undefined || unseen.some((path) => KUBELET_PATH.test(path));
  const runtimeFiles = withRole(nodeFiles, 'runtime');
  return (configs.length > 0 ? configs.map((config) => [config, ...others]) : [others]).map((group) => {
    const description = describeNode(group, origin);
    return {
      ...description,
      ...(hidesSettings && { fragment: true, defaultDriver: undefined }),
      ...(runtimeFiles.length > 0 && { runtimeFiles }),
      ...(unseen.some((path) => RUNTIME_PATH.test(path)) && { runtimeFiles: [] }),
    };
  });
}
