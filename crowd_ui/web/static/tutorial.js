// The quiz's answers outlast a reload.
import { $ } from "./dom.js";
import { keepDraft } from "./draft.js";

keepDraft($("#quiz"));
