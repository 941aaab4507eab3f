/** The files that make up a node's configuration, recognised by name and content, on disk or inside an object. */
import { posix } from 'node:path';
import { isFields } from '../../text/value.js';
import type { K3sFile } from './carriers/k3s.js';
import type { KubeadmCluster, Registration } from './carriers/kubeadm.js';
import type { Embedded } from './embedded.js';
import { configLayer, isKubeletConfiguration, jsonPatchLayer, redactConfig } from './formats/config.js';
import type { Layer } from './layer.js';
import type { Cursor, Origin, Text } from './origin.js';
import { readDocker, readToml, type RuntimeFile } from './runtimes.js';
import { readServiceFile, type Launcher, type ServiceFile } from './service.js';

export interface ConfigFile {
  /** `ignored`: it lies among the drop-ins, but the kubelet reads only `*.conf` there. */
  readonly role: 'config' | 'drop-in' | 'patch' | 'ignored';
  readonly file: string;
  readonly origin: Origin;
  readonly layer: Layer;
  readonly redacted: () => string;
  /** For a value of a ConfigMap. */
  readonly stored?: {
    readonly key: string;
    readonly isFragment: boolean;
    /** Set in kubeadm's own ConfigMap, whose name tells whether kubeadm is 1.22 or later. */
    readonly kubeadm?: { readonly isRecent: boolean };
  };
}

export type Part = ConfigFile | ServiceFile | Launcher | RuntimeFile | Registration | KubeadmCluster | K3sFile;

export function withRole<R extends Part['role']>(parts: readonly Part[], ...roles: R[]): (Part & { role: R })[] {
  return parts.filter((part): part is Part & { role: R } => (roles as string[]).includes(part.role));
}

const CARRIER_FILE =
  /\.(?:service|conf|toml|env)$|(?:^|\/)(?:kubelet|kubelet[-_.]config)$|(?:^|\/)(?:group|host)_vars\/(?:[^/]+\/)?[^/.]+$/i;

/** Whether a file that is not named as YAML or JSON is worth reading. */
export function isCarrierFileName(path: string): boolean {
  return CARRIER_FILE.test(path);
}

function isPatchName(file: string): boolean {
  return /(?:^|\/)kubeletconfiguration[^/]*$/.test(file);
}

function configRole(file: string): ConfigFile['role'] {
  if (isPatchName(file)) return 'patch';
  const folder = posix.dirname(file);
  if (!/\.conf$/i.test(file)) return folder.endsWith('.conf.d') ? 'ignored' : 'config';
  // OpenShift's main config is kubelet.conf.
  return folder.endsWith('.d') || !/^(?:kubelet|config)/i.test(posix.basename(file)) ? 'drop-in' : 'config';
}

export function readConfigFile(file: string, document: Cursor): ConfigFile[] {
  const { value } = document;
  const hasKind = isKubeletConfiguration(value);
  const isUntyped = Array.isArray(value) || (isFields(value) && value.kind === undefined);
  if (!hasKind && !(isUntyped && isPatchName(file))) return [];
  const layer = Array.isArray(value) ? jsonPatchLayer(document) : configLayer(document);
  const redacted = (): string => {
    const kept = redactConfig(value);
    return JSON.stringify(isFields(kept) ? { kind: 'KubeletConfiguration', ...kept } : kept);
  };
  return [{ role: configRole(file), file, origin: document.origin, layer, redacted }];
}

export function readDocumentFile(file: string, document: Cursor): Part[] {
  const { value } = document;
  const isDocker =
    isFields(value) &&
    value.kind === undefined &&
    ('exec-opts' in value || /(?:^|\/)docker\/daemon\.json$/i.test(file));
  return isDocker ? [readDocker(file, document.at('exec-opts'))] : readConfigFile(file, document);
}

export function readTextFile(file: string, text: Text, embedded: Embedded): Part[] {
  if (/KubeletConfiguration|"exec-opts"/.test(text.content) || isPatchName(file) || file.endsWith('/daemon.json')) {
    const parts = embedded.documents(text).flatMap((document) => readDocumentFile(file, document));
    if (parts.length > 0) return parts;
  }
  if (/\.(?:ya?ml|json)$/i.test(file)) return [];
  const runtime = readToml(file, text, embedded);
  return runtime.length > 0 ? runtime : readServiceFile(file, text, embedded);
}
