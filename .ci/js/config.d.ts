/** What renderer/visit/scripts.py puts before the scripts that run in a page. */
declare const CONFIG: {
  role: "page" | "frame" | "worker" | "isolated" | "reader" | "state";
  channel: string;
  scriptName: string;
  workerScript: string | null;
  platforms: [mark: string, platform: string][];
  markup: string;
  textHolders: string;
  notText: string;
  attributes: string[];
  actingAttributes: string[];
  globals: string[];
  whole: boolean;
  mostObjects: number;
  linkTextLength: number;
  maxCharacters: number;
  lateMs: number;
  links: boolean;
  html: boolean;
};
