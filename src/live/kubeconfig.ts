/** Finds the cluster and the credentials, by kubectl's conventions. */
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { decode, InputError, parseRequired, reasonOf } from '../io/read.js';
import { asFields, asList, asString, type Fields } from '../text/value.js';
import { isInPod } from './pod.js';

export interface ClusterFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

function readFile(file: string): Fields {
  let text: string;
  try {
    text = decode(readFileSync(file));
  } catch (error) {
    throw new InputError(`cannot read ${file}: ${reasonOf(error)}`);
  }
  return asFields(parseRequired(file, text)[0]?.value);
}

const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

/**
 * The one context, with its cluster and user. As in kubectl, the first file to name something wins, and paths are
 * relative to that file. The library's own merge refuses repeated names and lets the last context win.
 */
function mergeFiles(files: readonly string[], wanted: string | undefined): object {
  const configs = files.map((file) => ({ folder: path.dirname(file), fields: readFile(file) }));
  const find = (kind: string, name: unknown): Record<string, unknown> | undefined => {
    for (const { folder, fields } of configs) {
      const entry = asList(fields[`${kind}s`])
        .map(asFields)
        .find((each) => each.name === name);
      if (!entry) continue;
      const found = { ...asFields(entry[kind]) };
      for (const field of PATH_FIELDS)
        if (asString(found[field])) found[field] = path.resolve(folder, String(found[field]));
      const command = asString(asFields(found.exec).command);
      if (command?.includes('/')) found.exec = { ...asFields(found.exec), command: path.resolve(folder, command) };
      return found;
    }
    return undefined;
  };
  const where = files.join(', ');
  const name = wanted ?? configs.map(({ fields }) => asString(fields['current-context'])).find(Boolean);
  if (name === undefined) throw new InputError(`${where} has no current context; choose one with --context`);
  const context = find('context', name);
  if (!context) throw new InputError(`${where} has no context named ${name}`);
  const cluster = find('cluster', context.cluster);
  if (!asString(cluster?.server)) throw new InputError(`${where} gives no server for the context ${name}`);
  const user = find('user', context.user) ?? {};
  // The library ignores `tokenFile`, but has a provider that reads such a file and follows its rotation.
  if (asString(user.tokenFile)) user['auth-provider'] = { name: 'tokenFile', config: { tokenFile: user.tokenFile } };
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace: context.namespace } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}

export function loadKubeConfig({ kubeconfig, context }: ClusterFlags): KubeConfig {
  // `os.homedir()` throws when HOME is unset and the user has no passwd entry, as in our image.
  const home = process.env.HOME ?? process.env.USERPROFILE ?? path.sep;
  const listed = asString(process.env.KUBECONFIG)?.split(path.delimiter) ?? [path.join(home, '.kube', 'config')];
  const files = kubeconfig === undefined ? listed.filter((file) => existsSync(file)) : [kubeconfig];
  const config = new KubeConfig();
  if (files.length > 0) config.loadFromString(JSON.stringify(mergeFiles(files, context)));
  else if (isInPod()) config.loadFromCluster();
  else throw new InputError(`found no kubeconfig at ${listed.join(', ')}; pass --kubeconfig or set KUBECONFIG`);
  return config;
}
