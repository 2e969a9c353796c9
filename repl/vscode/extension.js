const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("fief").get("command"), args: ["lsp"] };
  client = new LanguageClient("fief", "Fief", server, {
    documentSelector: [{ scheme: "file", language: "fief" }, { scheme: "file", pattern: "**/text/*.ftl" }],
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
